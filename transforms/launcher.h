/* The launcher: a host function with the kernel's parameters, which builds the descriptors and picks an entry.
 *
 * The kernel's body becomes a template on its descriptors. The original entry keeps its name and signature, and
 * passes none. A launch becomes a call of the launcher, so each of its arguments is still evaluated once. */
#pragma once

#include "transforms/draft.h"

/* Why the kernel cannot have one, or NULL. */
const Reason *launcher_check(const Plan *plan);
/* Splits the kernel, and adds the edits of its launches to the drafts. */
void launcher_write(Sheet *sheet);

/* The launcher: a host function with the kernel's parameters, which builds the descriptors, asks for more
 * than 48 KiB, and picks an entry.
 *
 * The kernel's body becomes a template on its descriptors and its stages. The original entry keeps its name and
 * signature, and passes none. A launch becomes a call of the launcher, so each of its arguments is still evaluated
 * once. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* Why the kernel cannot have one, in a message that starts with `outcome`, or NULL. */
const Reason *launcher_check(const Plan *plan, const char *outcome);
/* Splits the kernel, and adds the edits of its launches to the drafts. `stages` names the stage count if that
 * differs between the entries, and is NULL otherwise. */
void launcher_write(Sheet *sheet, const char *stages);

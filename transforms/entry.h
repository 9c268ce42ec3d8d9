/* A second entry point, for stages in dynamic shared memory.
 *
 * The kernel's body becomes a template on the stage count. The original entry keeps its name, its signature and the
 * size that it needs, and runs one stage. Only launches that are edited to pass more bytes use the new one. */
#pragma once

#include "transforms/lines.h"
#include "transforms/names.h"
#include "transforms/plan.h"

/* Why the kernel cannot have one, or NULL. */
const Reason *entry_check(const Plan *plan);
/* Splits the kernel, and adds the edits of its launches to `elsewhere`. `parameter` names the stage count. */
void entry_write(const Plan *plan, Page *page, const char *parameter, Edits *elsewhere);

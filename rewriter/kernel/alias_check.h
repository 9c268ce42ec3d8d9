/* The run-time alias check: whether the reads that a prefetch makes early miss the writes that they pass.
 *
 * The kernel compares the bytes that its block can read with those that it can write. Only its own block matters: the
 * loop has no fence, so nothing ordered another block's writes with these reads. */
#pragma once

#include "rewriter/kernel/emitter.h"

/* False if the kernel's parameters do not bound some access, as in a gather. */
bool alias_check_is_possible(const Plan *plan, Bypasses bypasses);
ConstantSet alias_check_constants(const Plan *plan, Bypasses bypasses);
/* The lines at the top of the kernel that declare `writer->apart`. */
const char *alias_check_declarations(Writer *writer);
/* Under --query-allocations, the launcher's conditions for what the kernel cannot test. */
Strings alias_check_by_driver(const Plan *plan);

/* The run-time alias check: whether the reads that a prefetch makes early miss the writes that they pass.
 *
 * The kernel compares the bytes that its block can read with those that it can write. Only its own block matters: the
 * loop has no fence, so nothing ordered another block's writes with these reads. */
#pragma once

#include "transforms/plan/plan.h"

/* One for each pair of parameters, and the constants that they rest on. Empty if the kernel's parameters do not bound
 * some access, as in a gather. */
AliasTests alias_tests_in_kernel(const Plan *plan, EarlyReads early_reads, ConstantSet *constants);
/* The same pairs, for a launcher to look up under --query-allocations. */
AliasTests alias_tests_by_driver(const Plan *plan, EarlyReads early_reads);
/* Tests for just before the loop, one for each pair of pointers. Empty if some access has no bounds there either. */
AliasTests alias_tests_before_loop(const Plan *plan, EarlyReads early_reads, const Stmt *loop, ConstantSet *constants);

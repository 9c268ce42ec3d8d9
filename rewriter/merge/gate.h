/* Prints the gate: the test of the constants that the proofs of some plans rest on. */
#pragma once

#include "rewriter/code/code.h"
#include "transforms/plan/plan.h"

/* Holds for the constants of any of the plans. Its lines after the first are not indented. Outside the kernel it leaves
 * out the kernel's own constants. */
const Code *gate_condition(Arena *arena, Plans plans, bool is_in_kernel);
/* The constant as an operand. */
const Code *constant_operand(Arena *arena, const Constant *constant);

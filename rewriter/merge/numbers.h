/* Prints a number in which instantiations differ, from the constants that tell them apart. */
#pragma once

#include "rewriter/code/code.h"
#include "transforms/plan/plan.h"

/* An expression that `function` can use, with the value of numbers[i] in plans.items[i]. NULL if none is found. */
const Code *print_number(Arena *arena, Plans plans, Codes numbers, const Function *function);

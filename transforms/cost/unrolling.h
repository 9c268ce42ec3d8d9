/* Where the output tells the compiler to unroll a loop, or not to. No result depends on it. */
#pragma once

#include "transforms/plan/plan.h"

/* The pass that fills `rolled_loops` and `unrolled_loops`. */
PassResult unrolling_choose(Plan *plan);

/* A tile that the register rung stores in a pipelined loop would keep the barrier that ends each iteration. With stages
 * of its own, an iteration stores to one that nobody still reads. */
#pragma once

#include "transforms/plan/plan.h"

/* The pass that gives such tiles stages, where that saves a barrier and costs no resident block. */
PassResult alternation_choose(Plan *plan);

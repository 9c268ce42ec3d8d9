/* Counted loops, whose next iteration has a closed form: `prefetch(k + TILE)` needs no counter of its own. */
#pragma once

#include "transforms/plan/plan.h"

/* It has no variable unless the loop is one. It serves a prefetch that runs one iteration ahead. */
Counter counter_of(const Plan *plan, const TileLoop *match);

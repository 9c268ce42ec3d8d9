/* Early reads: whether a load that a prefetch into registers makes an iteration early still gets the same value. */
#pragma once

#include "matchers/tile_loop.h"

/* NULL if it does. Where that takes a run-time test or a proof about a store, the two are added to `match->slice`. */
const Reason *check_early_read(const Subject *subject, const Access *read, TileLoop *match);

/* The tensor rung on gfx1250: tiles that its Tensor Data Mover takes whole.
 *
 * The kernel builds the descriptors, and the waits of async.h cover the loads, so a load differs from the tile rung's
 * only in the function that it calls. */
#pragma once

#include "transforms/plan.h"

bool options_have_mover(const RewriteOptions *options);
/* True if a descriptor can carry the tile's padding. */
bool mover_can_pad(const Tile *tile);
/* Returns false if it vetoed a copy, so that the plan must be chosen again. */
bool choose_movers(Plan *plan);

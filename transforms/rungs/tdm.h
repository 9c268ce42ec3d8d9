/* The tensor rung on gfx1250: tiles that its Tensor Data Mover (TDM) takes whole.
 *
 * The kernel builds the descriptors, and the waits of async.h cover the loads, so a load differs from the tile rung's
 * only in the function that it calls. */
#pragma once

#include "transforms/plan/plan.h"

/* True if a descriptor can carry the tile's padding. */
bool tdm_can_pad(const Tile *tile);
PassResult tdm_choose(Plan *plan);

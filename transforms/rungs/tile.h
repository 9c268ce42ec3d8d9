/* The tile rung: the block copies a tile 16 bytes at a time, and the original statement stays as the fallback. */
#pragma once

#include "transforms/plan/plan.h"

/* Puts every copy that can be on this rung. */
PassResult tiles_choose(Plan *plan);
/* Keeps TMA and TDM from the unit. Returns true if its own threads then copy it as well as a tile's call would. */
bool unit_reject_tensor(Plan *plan, const TileUnit *unit, const Reason *reason);
/* What a gate must test if the tile is printed for this parse's constants. */
ConstantSet tile_constants(const Kernel *kernel, const Tile *tile);

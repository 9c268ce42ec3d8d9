/* Tiles whose array has a new layout. */
#pragma once

#include "transforms/plan/plan.h"

/* The bytes of a pad, or of the pieces that a swizzle moves. */
int64_t layout_piece_bytes(const Layout *layout);
bool layout_has_declared_rows(const Layout *layout);
/* Turns a tile of the dense array into that of the layout. False if it is none there. */
bool layout_move_tile(const Layout *layout, Tile *tile);
/* For TileDemands. */
const int64_t *layouts_longest_rows(const Plan *plan);
/* Moves newly matched tiles. Returns NULL, or why that cannot be done. */
const Reason *layouts_apply(const Plan *plan, TileUnit *unit);

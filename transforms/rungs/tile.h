/* The tile rung: the block copies a tile 16 bytes at a time, and the original statement stays as the fallback. */
#pragma once

#include "rewriter/expressions/print.h"
#include "transforms/plan.h"

typedef VEC(const TileUnit *) TileUnits;

/* Puts every copy that can be on this rung. */
void choose_tiles(Plan *plan);
/* False if only a copy engine would move the unit better than its own threads do. */
bool unit_gains_by_redealing(Plan *plan, const TileUnit *unit);
/* Its tiles are all strips, or none is. */
bool unit_has_strips(const TileUnit *unit);
/* The tile of a site that has a unit. */
const Tile *site_tile(const Site *site);
/* One call that copies the tiles of all the units, which are neighbours. `pipe` counts them, unless it is NULL.
 * Returns NULL if the call cannot be printed. */
const char *tiles_text(const Plan *plan, TileUnits units, const char *pipe, const char *row, const char *column);
/* Its parts: the description of one tile, and the block shape as template arguments. */
const char *tile_text(Speller *speller, const Tile *tile);
const char *tile_block_text(const Plan *plan, const Tile *tile);
/* The constants that the block's size is likeliest to be made of. */
ConstantSet shape_hint(const Plan *plan, ConstantSet otherwise);
/* True if the variable is, or can be made, aligned to 16 bytes. */
bool can_align(const Variable *variable);

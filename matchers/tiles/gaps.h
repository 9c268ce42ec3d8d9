/* Gaps in a guard. An unsigned guard such as `x < n`, where x passes through zero inside the tile and n is nearly the
 * largest value of its type, holds, then fails, then holds again. Testing two ends then says nothing of what lies
 * between them.
 */
#pragma once

#include "matchers/tiles/tile.h"

/* True unless the guard is shown to have no gap inside any run that one instruction copies. */
bool chunk_may_have_gap(const Tile *tile, Shape shape);
/* The same for any constants that make its rows whole 16-byte chunks. */
bool symbolic_chunk_may_have_gap(const SymbolicTile *tile, int64_t longest_chunk);
/* The same for the tile's whole length along each axis. */
bool box_may_have_gap(const Tile *tile, Shape shape);
/* True for a cast of an unsigned integer to a wider type. */
bool widens_unsigned(const Term *term);

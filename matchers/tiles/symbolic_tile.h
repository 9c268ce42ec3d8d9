/* Tiles proved over symbols, so that they hold for any value of the named constants.
 *
 * A copy is a tile if its row and its column each take every value below some size exactly once, over the threads and
 * the inner loops. That is shown digit by digit for the usual forms:
 *
 *   s[ty][tx]                                            one element a thread
 *   for (i = tx; i < N; i += THREADS) s[i]               a block-stride loop
 *   for (i = 0; i < ROWS; i += STEP) s[i + ty][tx]       the same, with the stride added
 *   s[i / C][i % C]                                      either of those, split by / and % */
#pragma once

#include "matchers/tiles/tile.h"

/* A copy as the source has it, taken apart. */
typedef struct {
    const Stmt *unit;
    const Term *target, *source, *fill;
    Terms guard, cover; /* conditions for copy rather than fill, and for storing at all */
} CopyParts;

/* `tile` is what enumeration found for this block shape. NULL if the copy has none of those forms. */
const SymbolicTile *match_symbolic_tile(const Subject *subject, const CopyParts *parts, Shape shape, const Tile *tile);
/* True if the restated term grows by one element with each column whatever the constants, or has no column. */
bool column_is_unscaled(const Term *term);
/* True if the two sizes are one for any constants. */
bool sizes_are_same(const Term *a, const Term *b);

/* Tensors: tiles that are boxes of an array whose base, strides and extents the host can work out at the launch.
 *
 * A guard becomes an extent. The rest of the address is shared out among the coordinates, and what fits none gives a
 * further dimension with a box of 1. The host still has to test that coordinates stay inside the strides. */
#pragma once

#include "matchers/tiles/polynomial.h"
#include "matchers/tiles/tile.h"

enum { MAX_RANK = 5, MAX_BOX = 256, TENSOR_ALIGNMENT = 128 };

typedef struct {
    int64_t size; /* of the tile along it */
    int64_t box;  /* of one copy, which divides `size` */
    Sum stride;   /* bytes */
    Sum start;    /* the tile's coordinate */
    Sum extent;
    bool is_bounded;  /* the guard stops at `extent` */
    bool clips_below; /* and at zero */
} Axis;

typedef struct {
    const Term *base;
    Sum offset;          /* bytes */
    Axis axes[MAX_RANK]; /* innermost first; the first has the stride of an element */
    int rank;
} Tensor;

/* TMA's swizzle for such rows; none if it has none. */
Swizzle tensor_swizzle(int64_t row_bytes, int64_t element_size);
/* The bytes after which the tile's swizzle repeats, if it is TMA's; else 0. It works on address bits, so the
 * tile must be aligned to that. */
int64_t tensor_swizzle_period(const Tile *tile);
/* Returns NULL if the tile is such a box, else why it is not. */
const char *match_tensor(Algebra *algebra, const Tile *tile, Tensor *tensor);
/* True if one descriptor serves both. */
bool tensors_agree(Algebra *algebra, const Tensor *a, const Tensor *b);
/* True if the boxes of any two iterations of the loop are disjoint. */
bool tensor_moves_in(Algebra *algebra, const Tensor *tensor, const Stmt *loop);
/* For a tile of one row: sets *first to its global address, and *length to how many elements pass its guard, or to
 * NULL if it has none. That may be negative, or more than the row holds. False if the guard is not one upper bound. */
bool match_bulk(const Subject *subject, const Tile *tile, const Term **first, const Term **length);

/* Tiles: copies that, over all threads and trips, fill a box of shared memory from rows of global memory.
 *
 * They are found by enumeration, so the spelling of the indices does not matter. */
#pragma once

#include "analysis/enumerate.h"
#include "matchers/copy.h"

enum { RUN_BYTES = 16 };

/* Terms speak of TERM_TILE_ROW and TERM_TILE_COLUMN. */
typedef struct {
    const Copy *copy;
    const Stmt *extent;           /* the store, or the if that stores either the copy or its fill */
    int64_t rows, columns, pitch; /* in elements */
    int64_t rows_in_plane;
    int64_t offset;     /* of its first element in its shared object, in bytes */
    bool picks_buffer;  /* then `offset` is that in the first of several buffers, and each run may fill another */
    const Term *first;  /* its first element in shared memory */
    const Term *source; /* in global memory, also for a write-back */
    Terms guard;        /* where all hold, the element is copied */
    const Term *fill;   /* stored elsewhere; NULL if those slots are left as they are */
    StmtList loads;     /* the copy's own, and those of its addresses and guards */
    ConstantSet constants;
} Tile;

/* A statement that all threads reach and that does nothing but copy tiles. */
typedef struct {
    const Stmt *statement;
    VEC(Tile) tiles;
} TileUnit;

/* Finds the largest unit around the copy. Returns NULL if it found one, else why there is none. */
const Reason *match_tile_unit(const Subject *subject, Copies copies, const Copy *copy, Shape shape, TileUnit *unit);

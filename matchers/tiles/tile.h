/* Tiles: copies that, over all threads and iterations, fill a box of shared memory from rows of global memory.
 *
 * They are found by enumeration, so the spelling of the indices does not matter. The usual ones are then proved again
 * over symbols. */
#pragma once

#include "matchers/copy.h"
#include "matchers/tiles/restate.h"

enum { CHUNK_BYTES = 16, WORD_BYTES = 4 };

/* Column c of row r is kept at c ^ (r / rows_in_phase % phases * unit). There is none if `phases` is below 2. */
typedef struct {
    int64_t unit, rows_in_phase, phases;
} Swizzle;

static inline int64_t swizzle_column(Swizzle swizzle, int64_t row, int64_t column)
{
    return swizzle.phases > 1 ? column ^ (row / swizzle.rows_in_phase % swizzle.phases * swizzle.unit) : column;
}

/* The same tile, as it is for any value of the named constants. A strip has no sizes here. */
typedef struct {
    const Term *rows, *columns, *pitch;
    const Term *block[3]; /* the block's size; NULL along an axis where any will do */
    Terms conditions;     /* on those sizes, for the output to test */
    const Term *first, *source, *fill;
    Terms guard;
    bool has_gaps;
} SymbolicTile;

/* Terms speak of TERM_TILE_ROW and TERM_TILE_COLUMN. */
typedef struct {
    const Copy *copy;
    const Stmt *extent;           /* the store, or the if that stores either the copy or its fill */
    int64_t rows, columns, pitch; /* in elements */
    const Term *length;           /* of a strip, which has one row and 0 columns; NULL for any other tile */
    const Term *slot;             /* of a strip: its element in shared memory */
    RowAxes axes;
    Swizzle swizzle;
    int64_t alignment;  /* of its rows and of its swizzle's pieces: CHUNK_BYTES or WORD_BYTES */
    int64_t offset;     /* of its first element in its shared object, in bytes */
    bool picks_buffer;  /* then `offset` is that in the first of several buffers, and each call may fill another */
    const Term *first;  /* its first element in shared memory */
    const Term *source; /* in global memory, also for a write-back */
    bool is_gathered;   /* `source` is not consecutive along a row; each element is then whole words */
    Terms guard;        /* where all hold, the element is copied */
    bool has_chunk_gaps, has_box_gaps; /* possibly: see gaps.h */
    const Term *fill;                  /* stored elsewhere; NULL if those slots are left as they are */
    StmtList loads;                    /* the copy's own, and those of its addresses and guards */
    ConstantSet constants;
    Shape shape;                  /* that the block must have */
    const SymbolicTile *symbolic; /* NULL if the proof needs this parse's constants */
} Tile;

/* A statement that all threads reach and that does nothing but copy tiles. */
typedef struct {
    const Stmt *statement;
    VEC(Tile) tiles;
} TileUnit;

typedef struct {
    Shape shape;
    int64_t least_alignment;
    bool allows_strips;
    const int64_t *longest_rows; /* by the id of the shared variable: a limit on columns, or 0. May be NULL. */
    bool is_block_whole;         /* the output will test that all threads come to the copy */
} TileDemands;

/* The copy as a tile of the statement `unit`. Returns NULL if it is one, and adds the stores of its fill to
 * `explained`. */
const Reason *match_tile(const Subject *subject, const Stmt *unit, const Copy *copy, TileDemands demands, Tile *tile,
                         StmtList *explained);
const Reason *not_a_tile(const Subject *subject, const char *why);
/* Finds the largest unit around the copy. Returns NULL if it found one, else why there is none. */
const Reason *match_tile_unit(const Subject *subject, Copies copies, const Copy *copy, TileDemands demands,
                              TileUnit *unit);

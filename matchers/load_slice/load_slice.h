/* Load slices: the least of a loop's body that makes some of its loads, so that a copy can run an iteration early.
 *
 * Unlike a Slice, nothing leaves the loop, and a statement or a helper may be repeated in part. It reads no tile, so it
 * needs no barrier, and holds for any block shape and constants. */
#pragma once

#include "matchers/tile_loads.h"
#include "matchers/tile_loop.h"

typedef enum {
    KEEP_NOTHING,
    KEEP_LOADS, /* only its loads and the calls that hold loads, each under its guard */
    KEEP_VALUE, /* the right side of its store */
    KEEP_WHOLE,
    KEEP_HEADER, /* of an if, a loop or a block, whose statements each have their own answer */
} Keep;

typedef struct {
    TileLoads loads;
    Keep *kept;          /* by the id of a source statement */
    const Term **guards; /* by the id of a load or a call, under KEEP_LOADS: named; NULL if it has none */
    StmtList cut_short;  /* inner loops that the copy may leave when their registers are full */
    Variables shared;    /* the shared objects that it reads */
    Variables named;     /* all that its text names */
} LoadSlice;

/* Takes `slice->loads`, and `loop`, `may_overrun` and `issued_after` of `match`. Sets the rest of `slice`, and
 * `match->slice`. */
const Reason *match_load_slice(const Subject *subject, TileLoop *match, LoadSlice *slice);
/* What KEEP_LOADS keeps of a statement, in order. */
StmtList loading_parts(const Subject *subject, TileLoads loads, const Stmt *stmt);
/* The statements directly inside an if, a loop or a block. */
StmtList nested_statements(Arena *arena, const Stmt *stmt);
/* The store that a statement ends with; NULL unless it is a plain assignment whose right side can be quoted. */
const Stmt *final_store(const Stmt *stmt);

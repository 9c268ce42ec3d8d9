/* Load slices: the least of a loop's body that makes some of its loads, so that a copy can run an iteration early.
 *
 * Unlike a Slice, nothing leaves the loop, and a statement may be repeated in part. It touches no shared memory, so it
 * needs no barrier, and holds for any block shape and constants. */
#pragma once

#include "matchers/tile_loads.h"
#include "matchers/tile_loop.h"

typedef enum {
    KEEP_NOTHING,
    KEEP_LOADS, /* only its loads, each under its guard */
    KEEP_VALUE, /* the right side of its store */
    KEEP_WHOLE,
    KEEP_HEADER, /* of an if, a loop or a block, whose statements each have their own answer */
} Keep;

typedef struct {
    TileLoads loads;
    Keep *kept;          /* by the id of a source statement */
    const Term **guards; /* by the id of a load, under KEEP_LOADS: named; NULL if it has none */
    StmtList reads;      /* all that the copy makes of global memory */
} LoadSlice;

/* Takes `slice->loads`, and `loop` and `may_bypass` of `match`. Sets the rest of `slice`, and `match->slice`. */
const Reason *match_load_slice(const Subject *subject, TileLoop *match, LoadSlice *slice);
/* The statements directly inside an if, a loop or a block. */
StmtList nested_statements(Arena *arena, const Stmt *stmt);
/* The store that a statement ends with; NULL unless it is a plain assignment whose right side can be quoted. */
const Stmt *final_store(const Stmt *stmt);

/* Tile loads: the reads of global memory that a store to a tile waits for, whatever is done to their values. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/match.h"

enum { MOST_LOOPS_AROUND_LOAD = 2 };

typedef struct {
    /* A load, or the assignment that hands a call the object that it reads. Its `object_span` is editable. */
    const Stmt *stmt;
    /* For each inner loop around it, outermost first: the number of its iteration, named, and how many it may make. */
    Terms iterations;
    int64_t counts[MOST_LOOPS_AROUND_LOAD];
    ConstantSet count_constants[MOST_LOOPS_AROUND_LOAD];
} TileLoad;

typedef VEC(TileLoad) TileLoads;

/* True if the source already overlaps the load with the compute, by reading the tile before it stores the value. */
bool tile_is_read_between(const Subject *subject, const Stmt *load, const Stmt *store);
/* The loads in the same iteration of `loop` whose addresses change in it. A load that the source already overlaps with
 * reads of the tile is left out. */
StmtList loads_awaited_by(const Subject *subject, const Stmt *loop, const Stmt *store);
/* Adds one of those to `loads`, or says why its value cannot be kept in registers. `shape` only sizes the counts. */
const Reason *match_tile_load(const Subject *subject, const Stmt *loop, const Stmt *load, Shape shape,
                              TileLoads *loads);
/* NULL if the statement is none of them. */
const TileLoad *tile_load_at(TileLoads loads, const Stmt *stmt);

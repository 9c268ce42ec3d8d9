/* Tile loads: the reads of global memory that a store to a tile waits for, whatever is done to their values. */
#pragma once

#include "matchers/inner_loops.h"

typedef struct {
    /* A load, or the assignment that hands a call the object that it reads. Its `object_span` is editable. */
    const Stmt *stmt;
    InnerLoops loops;
} TileLoad;

typedef VEC(TileLoad) TileLoads;

/* True if the source already overlaps the load with the compute, by reading the tile before it stores the value. */
bool tile_is_read_between(const Subject *subject, const Stmt *load, const Stmt *store);
/* The nearest loop around the store that also reads the tile. NULL if there is none. */
const Stmt *loop_reading(const Subject *subject, const Stmt *store, const Variable *tile);
/* True if the stored value is also made from shared memory that the iteration reads, as in `s[t] += g[i]` and
 * `s[t] = table[s[t]]`. */
bool is_made_from_shared(const Subject *subject, const Stmt *loop, const Stmt *store);
/* True if the loop makes the store's loads early enough to overlap its compute. */
bool is_prefetched_by_hand(const Subject *subject, const Stmt *loop, const Stmt *store);
/* The loads in the same iteration of `loop` whose addresses change in it. A load that the source already overlaps with
 * reads of the tile is left out. */
StmtList loads_awaited_by(const Subject *subject, const Stmt *loop, const Stmt *store);
/* True if the loop's floating-point arithmetic decides the statement's address, or a test around it. */
bool is_chosen_by_rounding(const Subject *subject, const Stmt *loop, const Stmt *stmt);
/* Adds one of those to `loads`, or says why its value cannot be kept in registers. */
const Reason *match_tile_load(const Subject *subject, const Stmt *loop, const Stmt *load, Estimate estimate,
                              TileLoads *loads);
/* Those of them that lie at or beneath `stmt`, which may be NULL. */
TileLoads tile_loads_within(Arena *arena, TileLoads loads, const Stmt *stmt);
/* NULL if the statement is none of them. */
const TileLoad *tile_load_at(TileLoads loads, const Stmt *stmt);

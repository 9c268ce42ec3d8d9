/* Tile loops: loops that refill shared tiles in every iteration, where the next iteration's copies can start early.
 *
 * The proof is structural. It holds for any block shape and any values of the named constants, except where
 * an iteration fills only part of a tile: then the indices must show that it reads no more. */
#pragma once

#include "analysis/values/enumerate.h"
#include "matchers/copy.h"
#include "matchers/slice.h"

typedef struct {
    const Stmt *loop;
    Shape shape;           /* as far as it is proved */
    bool may_read_early;   /* see Wanted */
    bool may_overrun;      /* the user promises valid addresses in any iteration that the loop's test allows */
    ConstantSet constants; /* that the proof for a ragged tile rests on */
    Slice slice;
    Variables tiles;
    /* The names through which the loop reaches the tiles: the arrays themselves, and addresses taken before it. */
    Variables handles;
    const Stmt *issued_after; /* the statement of the body that the prefetch is to follow */
    bool keeps_barriers; /* they may order an early read where there is one stage, and no other stands in for them */
    /* Tiles that other code uses too. It knows only the first stage, so the others start as copies of that one, and
     * the last to be read is copied back. */
    Variables live_in, live_out;
} TileLoop;

/* The nearest loop that both makes the copy and uses its tile. NULL if there is none. */
const Stmt *tile_loop_around(const Subject *subject, const Copy *copy);
/* Why a prefetch cannot repeat the loop's header; NULL if it can. */
const Reason *tile_loop_check_form(const Subject *subject, const Stmt *loop);
/* Finds which of the copies, all in one loop, can be prefetched. `reasons` has an entry for each, and gets one for
 * each that cannot. `match` comes with its first four fields set. Returns false if none can. */
bool match_tile_loop(const Subject *subject, Copies copies, const Reason **reasons, TileLoop *match);
/* True if each iteration stores the tile anew before the prefetch's barrier, reads it only after that, and could use
 * another array of that name. Adds the constants that this rests on. */
bool tile_can_alternate(const Subject *subject, const TileLoop *match, const Variable *tile, ConstantSet *constants);
/* The first statement of the loop's body that names the variable; NULL if there is none. */
const Stmt *first_to_name(const Stmt *loop, const Variable *variable);
/* True if the prefetch cannot tell from the loop's test alone that an earlier iteration was the last. */
bool prefetch_stops_once(const Subject *subject, const TileLoop *match);
/* True if each thread that runs the statement passes a block barrier in it. */
bool passes_block_barrier(const Subject *subject, const Stmt *stmt);
/* True if the code outside the loop that names the tile all follows it in its block, and runs once. That code sees
 * what the original left in the tile if the name then means the last stage. */
bool is_named_only_after(const Subject *subject, const Stmt *loop, const Variable *tile);
/* The tile that a handle points into. */
const Variable *handle_tile(const Subject *subject, const TileLoop *match, const Variable *handle);

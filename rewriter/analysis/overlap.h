/* Overlap: can two executions of accesses to shared memory touch one byte?
 *
 * Both accesses are taken under their reach. Named constants have the values of this parse. Accesses are assumed
 * to stay within their objects. What cannot be decided within a fixed budget is OVERLAP_MAYBE. Footprints answer
 * first; Z3 gets what they leave open, under the assumptions of encode.h. */
#pragma once

#include "analysis/enumerate.h"

typedef enum { OVERLAP_NEVER, OVERLAP_MAYBE, OVERLAP_CERTAIN } Overlap;

typedef enum { THREADS_SAME = 1, THREADS_DIFFERENT = 2, THREADS_ANY = 3 } ThreadPair;

typedef struct {
    const Access *first, *second;
    ThreadPair threads;
    /* Of the loops around both accesses: with NULL, both are in the same trip of all of them. Otherwise `first` is
     * in an earlier trip of this loop, in the same trip of those outside it, and in any trip of those inside. */
    const Stmt *earlier_trip;
    bool is_next_trip; /* `second` is in the very next trip of `earlier_trip` */
    /* If positive, only threads count that are not in one group of this many neighbours, such as a warp. */
    int apart_lanes;
} OverlapQuery;

/* Answers the queries on one kernel under one block shape, which may be partly unknown, and remembers them. */
typedef struct Oracle Oracle;

Oracle *oracle_new(Arena *arena, const Facts *facts, Shape shape);
void oracle_release(Oracle *oracle);
Overlap oracle_overlap(Oracle *oracle, OverlapQuery query);

/* Overlap: can two executions of accesses to shared memory touch one byte?
 *
 * Both accesses are taken under their path conditions. Named constants have the values of this parse. Accesses are
 * assumed to stay within their objects. What cannot be decided within a fixed budget is OVERLAP_MAYBE. Footprints
 * answer first; Z3 gets what they leave open, under the assumptions of encode.h. */
#pragma once

#include "analysis/dependence/preconditions.h"
#include "analysis/values/enumerate.h"

typedef enum { OVERLAP_NEVER, OVERLAP_MAYBE, OVERLAP_CERTAIN } Overlap;

typedef enum { THREADS_SAME = 1, THREADS_DIFFERENT = 2, THREADS_ANY = 3 } ThreadPair;

typedef struct {
    const Access *first, *second;
    ThreadPair threads;
    /* Of the loops around both accesses: with NULL, both are in the same iteration of all of them. Otherwise `first` is
     * in an earlier iteration of this loop, in the same iteration of those outside it, and in any iteration of those
     * inside. */
    const Stmt *earlier_iteration;
    enum {
        DISTANCE_ANY,
        DISTANCE_NEXT,
        DISTANCE_FARTHER
    } distance; /* from that iteration to the iteration of `second` */
    /* If positive, only threads count that are not in one group of this many neighbours, such as a warp. */
    int apart_lanes;

    /* Path constraints, each of which rules out some pairs of executions. */
    bool is_unseparated; /* no block barrier of the source runs between the two */
    bool counts_commits; /* exactly `commits` groups are committed between the two */
    int commits;
    bool is_in_flight;        /* the first is a copy, and its thread runs no wait between the two that completes it */
    bool is_unordered;        /* no split barrier orders the two */
    bool outlasts_arrival;    /* for that: the first is a copy that may be in flight when its thread arrives */
    bool values_differ;       /* the two are stores or copies of one size, and do not write the same value */
    bool subscripts_fit;      /* each subscript of a multi-dimensional array is within its own extent */
    bool is_coarse;           /* a weaker query that is easier to answer; see Encoder */
    bool follows_conventions; /* see conventions.h */
} OverlapQuery;

/* Answers the queries on one kernel under one block shape, which may be partly unknown, and remembers them. */
typedef struct Oracle Oracle;

Oracle *oracle_new(Arena *arena, const Facts *facts, Shape shape);
/* While the solver is off, what footprints leave open is OVERLAP_MAYBE, and is not remembered as such. */
void oracle_use_solver(Oracle *oracle, bool is_on);
/* All later queries on conventional code take this to hold. */
void oracle_assume(Oracle *oracle, Precondition precondition);
void oracle_release(Oracle *oracle);
Overlap oracle_overlap(Oracle *oracle, OverlapQuery query);
/* For two accesses to global memory through one pointer: true if they are proved to miss each other in one block. */
bool oracle_separates_elements(Oracle *oracle, OverlapQuery query);
/* For a query whose answer is OVERLAP_MAYBE: preconditions under which it is OVERLAP_NEVER. Empty if none were found.
 */
Preconditions oracle_find_preconditions(Oracle *oracle, OverlapQuery query);
/* False if, in each iteration of `loop`, all that `read` reads of the slots that `write` ever fills is filled again in
 * that same iteration. The write's address may not depend on the iterations of `loop` or of any loop around it. */
bool oracle_may_read_stale(Oracle *oracle, const Access *read, const Access *write, const Stmt *loop);
/* False if all threads that test the condition of this if or loop in the same iterations are proved to agree on it. */
bool oracle_may_disagree(Oracle *oracle, const Stmt *stmt);

/* A promoted loop, as it is planned.
 *
 * The loop is strip-mined. Strips run from the tiles, and the loop as written does what is left, which is everything if
 * the kernel's test of the block fails. All terms here are named, and so can be printed once their locals have names.
 */
#pragma once

#include "matchers/promotion/guards.h"
#include "matchers/promotion/reuse.h"
#include "transforms/plan/plan.h"

/* A variable that the staged form declares. In a term it is a TERM_TILE_COLUMN with this `value`. */
typedef enum {
    LOCAL_START,  /* the counter at the start of a strip */
    LOCAL_END,    /* and after the last */
    LOCAL_STRIP,  /* iterations in a whole strip, where the kernel works that out */
    LOCAL_LENGTH, /* iterations in this strip, where the last may be shorter */
    LOCAL_ELEMENT,
    LOCAL_ROW,
    LOCAL_COLUMN,
    LOCAL_THREAD,                              /* the thread's coordinates */
    LOCAL_ACTIVE = LOCAL_THREAD + COORDINATES, /* how many threads reach the loop, along each */
    LOCAL_COUNT = LOCAL_ACTIVE + COORDINATES,
} Local;

/* for (int variable = first; variable < end; variable += stride) */
typedef struct {
    Local variable;
    const Term *first, *stride;
    int64_t end;
} CopyLoop;

typedef struct {
    SharedRead read;
    const char *element;        /* its type */
    int64_t extents[MOST_AXES]; /* of the box, at most */
    VEC(int64_t) dimensions;    /* of the array that holds it */
    /* The copy, within its loops: tile[target] = guard ? *source : 0 */
    VEC(CopyLoop) loops;
    Terms target, guard;
    const Term *source;
    VEC(Terms) subscripts;  /* at each site */
    Terms witness;          /* must all hold in some active thread, or the block may not stage */
    const Term *row_length; /* of a kept row, whose source is that of LOCAL_ELEMENT; NULL for a single value */
    int readers;
    bool is_tested; /* the kernel tests that its block writes nothing that this reads */
} StagedRead;

/* What the block must find out about the threads that reach the loop, before it may stage. */
typedef enum {
    VOTE_ANY,    /* there is one */
    VOTE_ALL,    /* none is idle */
    VOTE_CORNER, /* they are the block's first along each coordinate, and LOCAL_ACTIVE counts them */
} Vote;

typedef struct {
    const Subject *subject;
    CountedLoop counted;
    LoopText text;
    ThreadGrid grid;
    Guards guards;
    VariableSet written; /* by the loop, so that a later strip's copy cannot use them */
    VEC(StagedRead) reads;
    /* A thread's own address or short row, which a compiler reads once before the loop, but will not move past a
     * barrier. They are kept in registers. */
    VEC(StagedRead) kept;
    bool is_forced; /* by a comment or by --all, whatever the gain */

    int strip;          /* iterations, at most */
    int capacity;       /* elements in the tile of a nest whose inner bounds are not constant */
    int longest_window; /* iterations of an inner loop whose bounds are not constant */
    /* Elements that an iteration adds to such a nest's tile, which decide LOCAL_STRIP. NULL if the strip is fixed. */
    const Term *width;
    bool is_ragged; /* a last, shorter strip does what whole ones leave */

    Terms tests; /* the same in all threads */
    Vote vote;
    bool needs_two; /* active threads */
    AliasTests alias_tests;
    bool follows_writes; /* the block may have written a source before the loop */
    /* A launch may be so large that more registers could make it fail, and the source does not bound them. */
    bool needs_register_bound;

    /* The counter, less any base, before the first strip and after the last; and what a whole strip moves it by. */
    const Term *first, *end, *advance;
    const Term *base;
    const Term *left, *moved; /* if it is ragged: the iterations from LOCAL_START on, and what this strip moves it by */
    const char *coordinates[COORDINATES]; /* the kernel's own variables that hold them, or NULL */
} Promotion;

/* In the order of the source. */
typedef VEC(const Promotion *) Promotions;

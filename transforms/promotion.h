/* Promotion: chooses a loop of a kernel that has no shared memory, and the global reads of it to stage in tiles.
 *
 * The loop is strip-mined. Whole strips run from the tiles, and the loop as written does what is left, which is
 * everything if the kernel's test of the block fails. In the terms here TERM_TILE_ROW stands for the counter at the
 * start of a strip, and TERM_TILE_COLUMN for a position in a tile. All of them are named, and so can be printed. */
#pragma once

#include "matchers/promotion/guards.h"
#include "matchers/promotion/reuse.h"
#include "transforms/plan/plan.h"

typedef struct {
    SharedRead read;
    const char *element; /* the array's element type, as its parameter spells it */
    const Term *source;  /* the address of what goes to that position */
    Terms guard;         /* hold if some thread reads it */
    Terms witness;       /* must all hold in some active thread, or the block may not stage */
    Terms widths;        /* of a nest: the inner loop's bound, at each load */
    int64_t rows, columns;
    int readers;
    bool is_tested; /* the kernel tests that its block writes nothing that this reads */
} StagedRead;

/* What the block must find out about the threads that reach the loop, before it may stage. */
typedef enum {
    VOTE_ANY = 1,    /* there is one */
    VOTE_TWO = 2,    /* there are two */
    VOTE_PREFIX = 4, /* they are the block's first */
    VOTE_ALL = 8,
} Vote;

typedef struct {
    const Subject *subject;
    CountedLoop counted;
    ThreadGrid grid;
    Guards guards;
    VEC(StagedRead) reads;
    int strip;         /* iterations; with a nest, the most */
    const Term *width; /* the bound of a nest's inner loop; NULL if there is no nest */
    int capacity;      /* elements in a nest's tile */
    Terms tests;       /* the same in all threads */
    /* A launch is so large that more registers could make it fail, and the source does not bound them. */
    bool needs_register_bound;
    AliasTests alias_tests;
    unsigned votes;
    bool follows_writes; /* the block may have written a source before the loop */
    Span first_value;    /* in the loop's header */
    const Term *first;
    const Term *end; /* of the whole strips; TERM_TILE_COLUMN is the length of one */
} Promotion;

/* True if --promote or a comment asks for it. */
bool promotion_is_wanted(const RewriteOptions *options, const Kernel *kernel);
/* As if it were wanted. If there is none, adds why, wherever there was a request by name or some reuse. */
const Promotion *promotion_choose(Arena *arena, const RewriteOptions *options, const Unit *unit, const Kernel *kernel,
                                  Reasons *reasons);
long staged_bytes(const StagedRead *staged);

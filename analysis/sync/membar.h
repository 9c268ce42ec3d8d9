/* Membar: a forward dataflow analysis that finds the accesses which no barrier separates.
 *
 *   issuer:   copy ... commit ... wait --+
 *                                        barrier
 *   others:   ---------------------------+-- read
 *
 * Its state is the set of accesses since the last barrier, together with the copies in flight, which a barrier
 * does not complete. It runs to a fixpoint on loops. It pairs accesses by object and stage alone: a client that
 * needs indices asks the overlap oracle about each pair. */
#pragma once

#include "analysis/sync/schedule.h"
#include "analysis/values/alias.h"

enum { MEMBAR_MAX_COMMITS = 16 };

/* An access as the schedule makes it. */
typedef struct {
    const Access *access;     /* NULL for a fence */
    const Stmt *stmt;         /* for both ends of an asynchronous copy, the store */
    const Ring *ring;         /* whose prefetch makes it */
    const Mbarrier *mbarrier; /* of a TMA load */
    bool is_async, is_redistributed, is_write_back;
    bool is_hoisted; /* made by a prologue, ahead of its loop */
} Event;

/* An event, and what has happened since on one path. */
typedef struct {
    const Event *event;
    bool in_flight;
    bool awaits_mbarrier; /* and nothing else keeps it in flight */
    int commits;          /* since it was issued */
    const Stmt *crossed;  /* the barrier that it last passed in flight; for an inserted one, its neighbour */
    int commits_at_crossing;
    const Stmt *unguarded;         /* the removed barrier that it last passed */
    const Stmt *earlier_iteration; /* the outermost loop around it that has gone on to another iteration */
    bool passed_wait;              /* in flight; only in a race analysis */
    bool passed_arrival;           /* at a split barrier, in flight */
    int synced_lanes;              /* the widest warp barrier since it completed; 0 if there was none */
} Trace;

typedef struct {
    enum {
        HAZARD_SHARED,  /* `later` may conflict with `earlier` in shared memory */
        HAZARD_GLOBAL,  /* or in global memory, or in printed output, or one may signal the other */
        HAZARD_MEETING, /* `earlier` is in flight where threads meet or signal, at `at` */
        HAZARD_EXIT,    /* `earlier` is in flight when a thread ends, at a return or, if `at` is NULL, the end */
        HAZARD_PHASE, /* the load `at` uses the mbarrier of `earlier`, whose phase some thread may not have seen end */
        HAZARD_PROXY, /* the TMA store `later` reads what `earlier` wrote, with no proxy fence before their barrier */
    } kind;
    Trace earlier;
    const Event *later;
    const Stmt *at;
} Hazard;

typedef void HazardVisitor(void *context, const Hazard *hazard);

typedef struct {
    bool ends_at_barriers; /* a copy is not followed past a block barrier, where only a wait can help it */
    bool is_done;          /* the visitor sets it to see no more */
} MembarSearch;

/* Visits the hazards that the schedule may have made, in the order of their later ends. Two plain accesses in their own
 * places are as the source had them, unless a barrier between them is removed. The hazard lives only as long as the
 * call. */
void membar_analyse(const Facts *facts, const Aliasing *aliasing, const Schedule *schedule, const MembarSearch *search,
                    HazardVisitor *visit, void *context);

/* What is known of an if's condition, or of a loop's first test. */
typedef enum { OUTCOME_EITHER, OUTCOME_TRUE, OUTCOME_FALSE } Outcome;

typedef struct {
    const Outcome *outcomes; /* by statement id; NULL if nothing is known */
    bool is_shared_only;
} RaceScope;

/* Visits every hazard, for code that may have races of its own. Threads that part ways at a branch or a jump run side
 * by side, so the accesses on both ways are paired. A copy's `commits` go on counting after it completes, up to
 * MEMBAR_MAX_COMMITS. A shuffle or vote orders a warp's earlier reads, whose values it is usually given. */
void membar_analyse_races(const Facts *facts, const Aliasing *aliasing, const Schedule *schedule, RaceScope scope,
                          HazardVisitor *visit, void *context);

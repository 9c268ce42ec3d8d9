/* Split barriers: synchronisation in which arriving and waiting are separate steps, perhaps of different threads.
 *
 *   named barrier           bar.arrive, bar.sync          bar.sync
 *   mbarrier                arrive                        wait, or a loop on try_wait
 *   block-scope pipeline    producer_commit               consumer_wait
 *                           consumer_release              producer_acquire
 *   flag                    a fence, then a store         a loop that reads it
 *
 * A thread's n-th wait ends after the n-th arrival of every thread that arrives at all. Those that a loop uses in turn,
 * such as `full[k % STAGES]`, count as one. */
#pragma once

#include "analysis/sync/schedule.h"
#include "analysis/values/ranges.h"

typedef struct {
    const Stmt *stmt;    /* for a wait that polls, its loop */
    const Stmt *elector; /* an if that picks a thread to do it for those that meet at the barrier next to the if */
    const Term *which;   /* the barrier's number or address; NULL for a pipeline */
    const Term *parity;  /* of the phase that it waits for; NULL if it names none */
    const Term *count;   /* what a step stores in a flag that counts, or what a wait's test has read from it */
} Party;

typedef VEC(Party) Parties;

typedef struct {
    Parties arrivals, waits;
    Parties copies;         /* a phase ends only once they are complete */
    const Variable *object; /* NULL for a named barrier or a pipeline */
    Range span;             /* the numbers, or the byte offsets in `object`, that it may use */
    int64_t slots;          /* how many those are */
    int64_t free_waits;     /* so many of a thread's first waits pass at once */
    bool counts;            /* a flag that is set again and again, to `first_count` + 1, + 2 and so on */
    int64_t first_count;
    bool copies_run_ahead; /* a copy may belong to a later phase than the next */
    bool varies;           /* different threads use different ones, and each always the same */
} SplitBarrier;

typedef VEC(SplitBarrier *) SplitBarriers;

/* Leaves out one at which more threads arrive than it counts, since any of them may be missing from a phase. */
SplitBarriers split_barriers_find(Ranges *ranges);
/* True if the copy follows the arrival for its phase, as after an `arrive.expect_tx`. */
bool follows_its_arrival(const SplitBarrier *barrier, const Party *copy);
/* NULL if none of them is, or holds, the statement. */
const Party *party_at(const Parties *parties, const Stmt *stmt);

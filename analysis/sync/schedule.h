/* A schedule: the changes that a plan makes to a kernel's IR, laid over it statement by statement.
 *
 * Transforms say which stores are asynchronous and which statements run ahead. Barrier placement then adds the
 * statements that synchronise them. An empty schedule is the kernel as written. */
#pragma once

#include "analysis/values/facts.h"

/* A ring of stages. One index serves both ends, because each commit turns it:
 *
 *   before the prefetch of iteration i    [ i+S-1 ][ i ][ i+1 ] ...     the index is at the stage to fill
 *   after it                         [ i ][ i+1 ] ... [ i+S-1 ]    and now at the stage to read
 */
typedef struct {
    const Stmt *loop;
    StmtList prefetch; /* statements of the loop's body that run `stages - 1` iterations ahead, then commit */
    Variables tiles;   /* the shared objects that have one copy for each stage */
    /* Those of them that the loop itself stores before the prefetch. An iteration reads the stage that it stored. */
    Variables alternating;
    int stages;
    const Stmt *issued_after; /* the statement of the body that the prefetch follows */
    /* Stages are copied before the prologue, or after the loop. Each waits for all copies, and is a barrier. */
    bool has_live_in, has_live_out;
    bool overruns; /* a break may leave copies in flight for iterations that never come */
} Ring;

/* A variable that the schedule adds to shared memory: what threads wait on for a TMA load. Each use is one phase, which
 * every thread must wait for exactly once, and then pass a block barrier, before the next load may use it. */
typedef struct {
    const Ring *ring; /* it stands for one mbarrier for each stage in flight; NULL outside a pipeline */
} Mbarrier;

/* The statements that a schedule can add. Those that meet at one place run in this order. */
typedef enum {
    ADDED_WAIT_COPIES,    /* for cp.async, until `pending` groups are left */
    ADDED_WAIT_STAGE,     /* on the mbarrier of the oldest stage in flight */
    ADDED_WAIT_MBARRIERS, /* on each mbarrier outside a pipeline that has a load */
    ADDED_WAIT_STORES,    /* for TMA stores, until `pending` is a StoreWait */
    ADDED_PROXY_FENCE,    /* lets a TMA store after the next barrier see this thread's writes to shared memory */
    ADDED_WARP_BARRIER,
    ADDED_BARRIER,
} AddedKind;

/* As `pending`: not even the copies of a group that is not yet committed. */
enum { NOTHING_PENDING = -1 };
/* A TMA store finishes reading its tile before it finishes writing. */
typedef enum { STORES_WRITTEN, STORES_READ } StoreWait;

typedef struct {
    AddedKind kind;
    int pending; /* what a wait leaves in flight: the less, the stronger the wait */
} Added;

/* In order, with at most one of each kind. */
typedef VEC(Added) AddedList;

typedef struct {
    AddedList before;
    const Ring *starts; /* on its loop: the prologue, which follows `before` */

    bool is_moved;         /* runs only in a prefetch */
    bool is_removed;       /* a barrier */
    bool is_redistributed; /* any thread may make the accesses beneath it */
    bool is_absorbed;      /* a load that an asynchronous store makes instead */
    bool gives_source;     /* a call that returns the source of such a store, and not its value */
    StmtList loads;        /* of a store: if there are any, it is asynchronous */

    bool is_write_back; /* that store goes from shared to global memory */
    bool needs_fence;   /* and reads its tile by TMA, outside the order of plain accesses */
    /* The copies beneath it are TMA loads. Where TMA is off they are cp.async copies, so they need both waits. */
    const Mbarrier *mbarrier;

    const Ring *prefetches; /* the prefetch follows the statement, and precedes `after` */
    AddedList after;
} Step;

typedef struct {
    Arena *arena;
    Step *steps; /* by statement id */
    AddedList at_end;
    VEC(const Mbarrier *) mbarriers;
} Schedule;

Schedule schedule_empty(Arena *arena, const Kernel *kernel);
/* The ring's mbarrier, or for NULL a new one. */
const Mbarrier *schedule_add_mbarrier(Schedule *schedule, const Ring *ring);

/* NULL if the list has no statement of this kind. */
const Added *added_find(AddedList list, AddedKind kind);
/* True if the list has this statement, or a stronger one. */
bool added_covers(AddedList list, Added added);
/* Takes the place of any other of its kind. */
void added_put(Arena *arena, AddedList *list, Added added);
void added_drop(AddedList *list, AddedKind kind);

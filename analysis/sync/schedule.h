/* A schedule: the changes that a plan makes to a kernel's IR, laid over it statement by statement.
 *
 * Transforms say which stores are asynchronous and which statements run ahead. Membar adds waits and barriers.
 * An empty schedule is the kernel as written. */
#pragma once

#include "analysis/values/facts.h"

typedef VEC(const Stmt *) StmtList;

/* A ring of stages. One index serves both ends, because each commit turns it:
 *
 *   before the prefetch of trip i    [ i+S-1 ][ i ][ i+1 ] ...     the index is at the stage to fill
 *   after it                         [ i ][ i+1 ] ... [ i+S-1 ]    and now at the stage to read
 */
typedef struct {
    const Stmt *loop;
    StmtList prefetch; /* statements of the loop's body that run `stages - 1` trips ahead, then commit */
    Variables tiles;   /* the shared objects that have one copy for each stage */
    int stages;
    const Stmt *issued_after; /* the statement of the body that the prefetch follows */
    /* Stages are copied before the prologue, or after the loop. Each waits for all copies, and is a barrier. */
    bool inherits, bequeaths;
} Ring;

typedef struct {
    enum { WAIT_NONE, WAIT_GROUPS, WAIT_ALL } kind;
    int pending; /* WAIT_GROUPS: how many committed groups may stay in flight */
} Wait;

/* Bulk stores have groups of their own. They finish reading their tiles before they finish writing. */
typedef enum { STORES_ANY, STORES_READ, STORES_WRITTEN } StoreWait;

typedef struct {
    /* Before the statement, in this order. */
    Wait wait;
    StoreWait store_wait;
    bool barrier_before;
    const Ring *starts; /* on its loop: the prologue */

    bool is_moved;     /* runs only in a prefetch */
    bool is_removed;   /* a barrier */
    bool is_redealt;   /* any thread may make the accesses beneath it */
    bool is_absorbed;  /* a load that an asynchronous store makes instead */
    bool gives_source; /* a call that returns the source of such a store, and not its value */
    StmtList loads;    /* of a store: if there are any, it is asynchronous */

    bool is_write_back; /* that store goes from shared to global memory */

    /* After the statement. */
    const Ring *prefetches;
    bool barrier_after;
} Step;

typedef struct {
    Step *steps; /* by statement id */
    bool waits_at_end, waits_for_stores_at_end;
} Schedule;

Schedule schedule_empty(Arena *arena, const Kernel *kernel);

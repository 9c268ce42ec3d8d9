/* Queues: what the source's own waits do, whichever interface they are written in. A wait in doubt completes less. */
#pragma once

#include "analysis/values/enumerate.h"

typedef struct {
    enum { COMPLETES_NOTHING, COMPLETES_GROUPS, COMPLETES_OLDEST, COMPLETES_ALL } completes;
    int pending;    /* at most so many committed groups stay in flight; -1 if that is not known */
    bool publishes; /* the whole block sees the copies that it completes */
    bool is_block_barrier, is_warp_barrier;
    bool is_unmodelled; /* it makes threads wait for each other in some further way */
} WaitEffect;

bool is_async_named(const Stmt *stmt, const char *name);
/* True if a cuda::pipeline tracks it. */
bool is_pipeline_operation(const Stmt *stmt);
/* False if what tracks it is shared by the block. */
bool is_tracked_per_thread(const Stmt *stmt);
/* True for PTX's barrier 0 where warps with different roles come to it in different branches. It then orders them as
 * any other named barrier does. */
bool meets_across_branches(const Facts *facts, const Stmt *barrier);
/* For a STMT_ASYNC. */
WaitEffect wait_effect(const Facts *facts, const Stmt *stmt);
/* The number of iterations of a loop without jumps, if it is small and fixed; else -1. */
int loop_trip_count(const Facts *facts, Shape shape, const Stmt *loop);
/* True if the shape is known, and the term has one value in all lanes of each warp. */
bool warps_agree(Shape shape, int lanes, const Term *term);

/* Membar's steps for what synchronises: block, warp and named barriers, mbarriers, commits, waits and proxy fences. */
#pragma once

#include "analysis/sync/hazards.h"

/* The source's own STMT_BARRIER and STMT_ASYNC. */
void run_barrier(Analysis *a, const Stmt *barrier, State *state);
void run_async(Analysis *a, const Stmt *stmt, State *state);
/* What the schedule adds next to `neighbour`. */
void run_added(const Analysis *a, AddedList list, const Stmt *neighbour, State *state);
/* `ring` is the one that the commit turns, or NULL. */
void run_commit(const Analysis *a, Groups groups, const Ring *ring, State *state);
/* A TMA load starts a phase of `a->mbarrier`. */
void start_phase(const Analysis *a, const Stmt *load, const State *state);

/* Slices: what a loop must run an iteration early so that some statements of its body can. */
#pragma once

#include "matchers/match.h"

/* A read that runs ahead of a write, which is safe if their parameters point into different allocations. */
typedef struct {
    const Access *read, *write;
} EarlyRead;

typedef VEC(EarlyRead) EarlyReads;

typedef struct {
    StmtList statements; /* of the body, in order: the wanted ones and those that they depend on */
    StmtList moved;      /* those of them that the rest of the kernel can do without */
    Variables ahead;     /* carried from iteration to iteration, so the prefetch needs a copy of its own */
    Variables scratch;   /* declared outside the loop but set before each use, so it needs only a namesake */
    EarlyReads early_reads;
    EarlyReads in_place;      /* the same through one pointer, which is safe if they reach different elements */
    bool passes_earlier_runs; /* its first reads may also overtake the stores of the last time that the loop ran */
    bool has_jumps;           /* it may end before the loop's test fails, or pass over an iteration */
    bool skips;               /* by a `continue`, which takes it on to the next iteration that has work */
    const Stmt *late_break;   /* the first that it leaves out, so that it may run for an iteration that never comes */
} Slice;

typedef struct {
    StmtList statements;         /* these are all moved */
    Variables staging_variables; /* hold only values on their way to those statements */
    bool may_read_early;         /* the launch can test allocations */
} Wanted;

/* Returns NULL if it found the slice, else why there is none. */
const Reason *match_slice(const Subject *subject, const Stmt *loop, Wanted wanted, Slice *slice);
/* True if something in the statement breaks out of the loop. */
bool breaks_out_of(const Subject *subject, const Stmt *stmt, const Stmt *loop);
/* A declaration in the body that would hide a name from a prefetch's copy of the step. NULL if there is none. */
const Stmt *shadows_step(const Subject *subject, const Stmt *loop);
/* The refusal for a read that may not pass a write. */
const Reason *early_read_refusal(const Subject *subject, EarlyRead early_read);
/* True if a statement outside the loop binds another name, such as a reference or a lambda, to the variable. */
bool is_bound_outside(const Subject *subject, const Stmt *loop, const Variable *variable);
/* True if the statement declares a shared variable. */
bool declares_shared(const Subject *subject, const Stmt *stmt);

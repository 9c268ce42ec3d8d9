/* Slices: what a loop must run a trip early so that some statements of its body can. */
#pragma once

#include "matchers/match.h"

typedef struct {
    StmtList statements; /* of the body, in order: the wanted ones and those that they depend on */
    StmtList moved;      /* those of them that the rest of the kernel can do without */
    Variables ahead;     /* carried from trip to trip, so the prefetch needs a copy of its own */
    Variables scratch;   /* declared outside the loop but set before each use, so it needs only a namesake */
} Slice;

/* Returns NULL if it found the slice, else why there is none. The wanted statements are all moved. */
const Reason *match_slice(const Subject *subject, const Stmt *loop, StmtList wanted, Slice *slice);
/* True if a statement outside the loop binds another name, such as a reference or a lambda, to the variable. */
bool is_bound_outside(const Subject *subject, const Stmt *loop, const Variable *variable);
/* True if the statement declares a shared variable. */
bool declares_shared(const Subject *subject, const Stmt *stmt);

/* Hand-offs: some threads wait for others by a named barrier, an mbarrier, a flag or a lock.
 *
 * A block barrier between the wait and its release deadlocks: the waiters never reach the barrier, and the others never
 * get past it. This errs towards seeing a hand-off. */
#pragma once

#include "analysis/values/facts.h"

/* Statement ids, widened to the loops around them. Every wait and release lies between the two. */
typedef struct {
    unsigned first_wait, last_release;
} Handoffs;

Handoffs handoffs_find(const Facts *facts);
/* True if a wait may run before the place, and a release after it. The place is just before or after `stmt`. */
bool handoff_spans(Handoffs handoffs, const Stmt *stmt, bool is_after);

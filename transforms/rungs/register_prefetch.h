/* Whether one loop can make the loads of some copies an iteration early, into registers, and how. */
#pragma once

#include "transforms/plan/plan.h"

typedef VEC(Site *) Sites;

/* NULL if it can. */
const Reason *match_register_prefetch(const Plan *plan, const Stmt *loop, Sites sites, RegisterPrefetch *prefetch);

/* How a launcher knows that the reads which run ahead of writes do not meet them. */
#pragma once

#include "rewriter/expressions/access_bounds.h"

typedef struct {
    bool is_possible;
    Reaches reaches;
    Strings tests;   /* conditions for the launcher */
    Strings trusted; /* "a and b", for parameters that every visible launch takes from different allocations */
} Separation;

/* `launch` names the launcher's configuration. Adds the constants that the tests use to the plan's. */
Separation separate_bypasses(Plan *plan, Bypasses bypasses, const char *launch);

/* A tensor's coordinates: their values in the kernel, and on the host the range that they cover in a launch. */
#pragma once

#include "transforms/plan/plan.h"

/* Each function adds to `constants` those that its result rests on. */
typedef struct {
    const Subject *subject;
    Algebra *algebra;
    ConstantSet constants;
} Coordinates;

/* Their values at the site's unit. Empty if one cannot be named there, or the host cannot tell how far it goes. */
Terms coordinates_at(Coordinates *c, const Site *site, const Tensor *tensor);
/* On the host: a term that converts to a range. */
const Term *coordinates_range(Coordinates *c, Sum sum);
/* A kernel parameter, or a field of one. */
const Term *coordinates_argument(Coordinates *c, const Term *atom);
/* On the host: tests that the loop runs. Empty unless all blocks run it equally often, whenever they reach it. */
Terms coordinates_loop_runs(Coordinates *c, const Stmt *loop);

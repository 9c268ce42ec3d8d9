/* What is known about how a kernel is launched.
 *
 * Launches are proofs only where no other caller can exist. Everything else is a guess, which the output must test. */
#pragma once

#include "analysis/values/enumerate.h"

typedef struct {
    /* Every launch is in `kernel->launches`. */
    bool all_visible;
    /* What all launches agree on, if all are visible; unknown sizes are 0. It rests on `proved_constants`. */
    Shape proved;
    ConstantSet proved_constants;
    /* The likeliest shapes, best first, each fully known. */
    VEC(Shape) guesses;
    /* 1 in each dimension whose thread index the kernel never reads, else 0. */
    Shape flat;
    Shape partial;         /* that, with what a launch says whose shape is known only in part; all 0 if there is none */
    int64_t dynamic_bytes; /* the most that a visible launch passes; -1 if that is not known */
} Launches;

/* True if no code that we cannot see can use the function's text. */
bool function_is_closed(const Unit *unit, const Function *function, bool whole_program);
/* `is_closed` is function_is_closed of the kernel. `requested` is the user's --block, or zeros. */
Launches launches_of_kernel(Arena *arena, const Facts *facts, bool is_closed, Shape requested);

/* The bytes of static shared memory that the kernel declares, and the constants that decide them. */
int64_t static_shared_bytes(const Kernel *kernel, ConstantSet *constants);
bool shape_equal(Shape a, Shape b);

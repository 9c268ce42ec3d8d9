/* How a kernel is likely to be launched. Host code is never a proof: another unit or a later edit can launch it in any
 * other way, so the output tests whatever a plan takes from here. */
#pragma once

#include "analysis/values/enumerate.h"

typedef struct {
    /* The likeliest shapes, best first, each fully known. */
    VEC(Shape) guesses;
    /* 1 in each dimension whose thread index the kernel never reads, else 0. */
    Shape flat;
    Shape partial; /* that, with what a launch says whose shape is known only in part; all 0 if there is none */
    ConstantSet block_constants; /* those that the launches make their shapes of */
    int64_t dynamic_bytes;       /* the most that a visible launch passes; -1 if that is not known */
} Launches;

/* True if no other unit can call this definition. */
bool function_is_private(const Unit *unit, const Function *function);
/* `requested` is the user's --block, or zeros. */
Launches launches_of_kernel(Arena *arena, const Facts *facts, Shape requested);

/* The bytes of static shared memory that the kernel and its callees declare, and the constants that decide them. */
int64_t static_shared_bytes(const Kernel *kernel, ConstantSet *constants);
bool shape_equal(Shape a, Shape b);

/* One trip of a kernel's tile loop, counted in its machine code. It counts instructions, and measures no time. */
#pragma once

#include "core/support/vec.h"

/* All zero if no loop holds a barrier. An inner loop counts once, and a loop that the compiler unrolled counts whole.
 */
typedef struct {
    int instructions, barriers;
} Trip;

/* The lines of one function, from `cuobjdump -sass` and from `clang -S`. */
Trip trip_of_sass(Arena *arena, Strings lines);
Trip trip_of_amdgcn(Arena *arena, Strings lines);

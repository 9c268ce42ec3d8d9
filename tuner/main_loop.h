/* One iteration of a kernel's tile loop, as its machine code shows it. Nothing here is a time. */
#pragma once

#include "core/support/vec.h"

/* All zero if no loop holds a barrier. An inner loop counts once, and a loop that the compiler unrolled counts whole.
 */
typedef struct {
    int instructions, barriers;
    /* Some load from global memory is waited for before a quarter of the compute has been issued behind it. */
    bool waits_on_global;
} MainLoop;

/* As cubin_unrolled, from the lines of one function. */
int unrolled_in_amdgcn(Strings lines);

/* The lines of one function, from `cuobjdump -sass` and from `clang -S`. */
MainLoop main_loop_of_sass(Arena *arena, Strings lines);
MainLoop main_loop_of_amdgcn(Arena *arena, Strings lines);

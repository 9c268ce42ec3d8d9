/* Which kernels to launch, and with what blocks: those of their visible launches, or else the usual ones. */
#pragma once

#include "verifier/jit/interface.h"

typedef struct {
    Dim3 block;
    int64_t shared_bytes;     /* negative if it is not known */
    const int64_t *arguments; /* as a LaunchHint has them */
    size_t argument_count;
    bool is_visible; /* the whole block is a launch's */
} Shape;

typedef VEC(Shape) Shapes;

/* Whether the request asks for a kernel that the device code knows by this name. */
bool shapes_is_wanted(const VerifyRequest *request, const char *name);
/* The same for a kernel that may be the second entry of one that it asks for. */
bool shapes_may_be_second_entry(const VerifyRequest *request, const char *name);
/* The dynamic shared memory of the kernel's second entry, where its first has `bytes`; negative if that is not known.
 */
int64_t shapes_second_entry_bytes(const VerifyRequest *request, const char *kernel, int64_t bytes);
bool shapes_is_pipelined(const VerifyRequest *request, const char *kernel);
/* The likeliest first. There is at least one. */
Shapes shapes_for_kernel(Arena *arena, const VerifyRequest *request, const DeviceKernel *kernel);

/* A launch that no host code makes. */
#pragma once

#include "verifier/launches/arguments.h"

typedef struct {
    DeviceKernel *kernel;
    Dim3 grid, block;
    int64_t shared_bytes; /* dynamic; negative for as many as the original uses */
    Argument *arguments;  /* one for each of the interface's parameters */
} MadeLaunch;

/* Opts into more dynamic shared memory where the launch needs that, as its host code would. */
GridLaunch made_launch_configure(const MadeLaunch *launch, const PlacedArguments *placed);
/* Fills the buffers, launches as the runtime does, and frees them. A `launcher` may be given, which returns whether it
 * made the launch. */
void made_launch_run(const MadeLaunch *launch, uint64_t seed, bool (*launcher)(const GridLaunch *launch));
/* Gives seeded values to the floats of the constant variables that have none, which host code would have set. */
void made_launch_fill_constants(const DeviceUnit *unit, uint64_t seed);

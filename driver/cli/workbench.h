/* Workbench: a project with its vendor compilers, its GPU if it has one, and a place to build versions of it. */
#pragma once

#include "driver/project/lift.h"
#include "tuner/bundle.h"

/* One unit's device code for one target. The builds of all versions come in the same order. */
typedef struct {
    size_t unit;
    const Target *target;
    Compiled compiled;
} Build;

typedef VEC(Build) Builds;

typedef struct {
    Options options; /* the user's, with the GPU as the target if nothing names one */
    Project project;
    Compiler compilers[2]; /* by GpuVendor; each is found when a unit needs it */
    const char *gpu;       /* its architecture; NULL if the program cannot be timed */
    const char *why_static;
    bool is_program; /* the files that were named can be linked and run */
    Version original;
    Builds originals;
    const char *directory;
} Workbench;

/* A kernel of one build, as it runs in one version. */
typedef struct {
    const Entry *entry; /* NULL if the version lacks it */
    int threads, blocks;
    bool guesses_threads;
} Occupancy;

/* Loads the project and compiles the original. Prints an error and returns false if it cannot. Close it either way. */
bool workbench_open(Arena *arena, const Options *options, Workbench *bench);
void workbench_close(const Workbench *bench);

/* The program with another file in place of its first. */
Version workbench_replace(Arena *arena, const Workbench *bench, const char *name, const char *path);
/* `changes` tells which units are still the original's; NULL compiles the first unit alone. */
bool workbench_compile(Arena *arena, const Workbench *bench, const Version *version, const Changes *changes,
                       Builds *builds);
/* The first errors among the builds; NULL if all compiled. */
const char *builds_errors(Builds builds);

/* The kernel of the unit that the entry was compiled from; NULL if it is not the user's, or was not asked for. */
const Kernel *workbench_kernel_of(const Workbench *bench, size_t unit, const Entry *original);
/* `original` is an entry of originals.items[index]. `report` is the version's, or NULL. */
Occupancy workbench_occupancy(const Workbench *bench, Builds builds, size_t index, const Entry *original,
                              const Report *report);

/* A bundle of the original alone, to which versions can be added. */
Bundle workbench_bundle(Arena *arena, const Workbench *bench);
bool workbench_emit(Arena *arena, const Bundle *bundle, const char *directory);
bool workbench_time(Arena *arena, const Workbench *bench, const Bundle *bundle, Timings *timings);

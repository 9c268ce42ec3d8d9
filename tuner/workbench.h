/* Workbench: a program's units with their vendor compilers, its GPU if it has one, and a place to build versions. */
#pragma once

#include "core/edits.h"
#include "core/report.h"
#include "core/support/string_set.h"
#include "transforms/plan/options.h"
#include "tuner/bundle.h"

typedef struct {
    const Unit *unit;
    const char *path;
    const CompilerFlags *flags;
    const Compiler *compiler; /* NULL if there is none */
    uint64_t fingerprint;     /* of the source and its own headers */
} BenchUnit;

/* One unit's device code for one target. The builds of all versions come in the same order. */
typedef struct {
    const BenchUnit *unit;
    const Target *target;
    bool is_compiled; /* builds are compiled only when they are needed */
    Compiled compiled;
} Build;

typedef VEC(Build) Builds;

typedef struct {
    VEC(BenchUnit) units;
    const RewriteOptions *rewrite;
    const StringSet *selected; /* real paths of the files whose kernels were asked for */
    Changes skips;             /* of the kernels whose figures nobody needs, for compiling the original */
    Version original;
    const char *cache; /* a directory for compilers' figures, or NULL */
    int jobs;
    bool shows_figures; /* of the original too, and of the loops; a verdict needs less */

    const char *gpu; /* its architecture; NULL if the program cannot be timed */
    const char *why_static;
    bool is_program; /* the files that were named can be linked and run */
    RunSettings run;

    Builds originals;
    const char *directory; /* made on first use */
} Workbench;

/* Lists the builds, once the fields above `originals` are filled in. Nothing is compiled yet. */
void workbench_open(Arena *arena, Workbench *bench);
void workbench_close(const Workbench *bench);

/* The original's builds, none of them compiled. */
Builds workbench_new_builds(Arena *arena, const Workbench *bench);
/* Compiles those of the version's builds that are due and not compiled yet; NULL makes all due. `changes` is what
 * sets the version apart from the original, or NULL if that is not known, and then nothing is cached.
 * Prints an error and returns false if the sources cannot be written. */
bool workbench_compile(Arena *arena, Workbench *bench, const Version *version, const Changes *changes,
                       const bool *is_due, Builds builds);
bool workbench_compile_original(Arena *arena, Workbench *bench, const bool *is_due);
/* The same for all, but a build that fails is an error. */
bool workbench_require_original(Arena *arena, Workbench *bench);
/* The first build that has errors; NULL if there is none. */
const Build *builds_first_failure(Builds builds);
bool unit_is_changed(const Unit *unit, const Changes *changes);

/* A bundle of the original alone, to which versions can be added. */
Bundle workbench_bundle(Arena *arena, const Workbench *bench);
bool workbench_time(Arena *arena, Workbench *bench, const Bundle *bundle, Timings *timings);

/* A bundle: versions of a program with all that times them. It needs only make and nvcc or hipcc. */
#pragma once

#include "tuner/compiler.h"

typedef struct {
    Strings arguments;   /* the program's */
    int rounds, seconds; /* 0 for the default */
    /* If they are set, the program is these with an #include of its first source between them. */
    const char *before_source, *after_source;
} RunSettings;

typedef struct {
    VEC(const Version *) versions; /* the original first */
    const CompilerFlags *flags;
    bool is_hip;
    RunSettings run;
} Bundle;

typedef enum { RESULTS_SAME, RESULTS_DIFFER, RESULTS_UNREPEATABLE, RESULTS_UNSEEN, RESULTS_MISSING } Results;

/* One launch of the program in one version. The times are the median and the extremes over the rounds. */
typedef struct {
    Entry kernel; /* the original's; it has only names */
    const char *shape, *version;
    int launch, launches_like_it;
    Results results;
    double microseconds, fastest, slowest;
} Timing;

typedef struct {
    VEC(Timing) timings;
    const char *table; /* the same, for people */
} Timings;

/* These print an error and return false if they fail. A bundle that is to be moved needs the runtime headers in
 * `directory`/include. */
bool bundle_write(Arena *arena, const Bundle *bundle, const char *directory);
/* Builds a bundle that has been written, and runs the programs in the working directory. */
bool bundle_run(Arena *arena, const Bundle *bundle, const char *directory, const Compiler *compiler, const char *gpu,
                int jobs, Timings *timings);
const char *results_name(Results results);

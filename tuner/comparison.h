/* Comparison: the table and the JSON of `copylift bench`, which set versions of a program side by side. */
#pragma once

#include "tuner/workbench.h"

#include <jansson.h>

typedef struct {
    const Version *version;
    Builds builds;
    const Report *report; /* of a rewrite; else NULL */
} Contender;

/* The original, then its rewrite, then any others. */
typedef VEC(Contender) Contenders;

/* Returns the compilers' figures as text, and appends them to the array `kernels`. */
const char *comparison_static(Arena *arena, const Workbench *bench, Contenders contenders, json_t *kernels);
json_t *comparison_times(Arena *arena, Timings timings);

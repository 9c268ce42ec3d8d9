/* Lift: rewrites a loaded project, and stands between the passes and the user's files.
 *
 * A kernel whose rewrite fails the second parse, or on which a pass crashes, gets a simpler rewrite or is left alone,
 * and the rest is done again. */
#pragma once

#include "driver/project/project.h"

typedef struct {
    Edits edits;
    Report report;
} Lifted;

/* Prints an error and returns false only if no result can be had, or if --strict forbids leaving a kernel out. */
bool lift_project(Arena *arena, const Options *options, Project *project, Lifted *lifted);

typedef VEC(Span) KernelNames;

/* The kernels that are turned on, by the spans of their names: a template is there once. */
KernelNames lift_list_kernels(Arena *arena, const Project *project);
/* The rewrite of one kernel alone, not parsed again. NULL if a pass crashed. */
const Lifted *lift_one_kernel(Arena *arena, const Project *project, Span name);
/* The same for all that are turned on. */
const Lifted *lift_unchecked(Arena *arena, const Project *project);
void lift_turn_off(Arena *arena, Project *project, LeftOut left_out);

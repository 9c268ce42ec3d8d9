/* Project: parses every input, in parallel, before anything is decided. */
#pragma once

#include "core/support/string_set.h"
#include "driver/project/unit.h"

/* A kernel that the run turned off, and not a comment. */
typedef struct {
    Span name;
    const char *why;
} LeftOut;

typedef struct {
    Inputs inputs;
    VEC(LoadedUnit) loaded;
    Units units;         /* the same, as the passes take them */
    StringSet selected;  /* real paths of the files whose kernels were asked for; other kernels are turned off */
    size_t skipped;      /* units that could not be read */
    Strings why_skipped; /* for those that could not be parsed, the path and the cause */
    VEC(LeftOut) left_out;
    /* The user's options, with the targets and `only_file` settled. */
    RewriteOptions rewrite;
} Project;

/* Prints an error and returns false if the input is bad. A unit that the user did not name, or that crashes the
 * parser, is skipped with a warning instead, unless --strict was given or no unit is left. */
bool project_load(Arena *arena, const Options *options, Project *project);
/* The same, for inputs that are known already. */
bool project_load_inputs(Arena *arena, const Options *options, const Inputs *inputs, Project *project);

/* The target for which the first unit was parsed. */
const Target *project_first_target(Arena *arena, const Project *project);

/* Takes the kernels that were not asked for, such as a third party's, out of a report. */
void project_trim_report(const Project *project, Report *report);

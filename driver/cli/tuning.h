/* Tuning, as the commands use it: from a project to the tuner's workbench, and from its decisions to the rewrite. */
#pragma once

#include "driver/cli/lift.h"
#include "tuner/workbench.h"

typedef struct {
    Options options; /* the user's, with the GPU as the target if nothing names one */
    Project project;
    Workbench bench;
} Session;

/* For `bench` and --tune: loads the project, looks for a GPU and compiles the original. Prints an error and returns
 * false if it cannot. Close the workbench either way. */
bool session_open(Arena *arena, const Options *options, Session *session);
/* The program with another file in place of its first. */
Version session_replace(Arena *arena, const Session *session, const char *name, const char *path);
/* As lift_tuned, or with the wider search of --tune. Under --save-tuning, the edits are the comments. */
bool session_lift(Arena *arena, Session *session, Lifted *lifted);

/* As lift_project, but the vendor's compiler has the last word on each plan. Under --no-tune, or where no compiler
 * takes the source, the static rules stand. */
bool lift_tuned(Arena *arena, const Options *options, Project *project, Lifted *lifted);

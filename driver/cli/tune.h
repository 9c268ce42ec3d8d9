/* --tune: chooses each kernel's plan by what the vendor's compiler makes of it, or by the clock if there is a GPU. */
#pragma once

#include "driver/cli/workbench.h"

/* Steers the project's kernels by the choices. `comments` receives the edits that would save them. */
bool tune_project(Arena *arena, Workbench *bench, Edits *comments);
/* `copylift rewrite` with --tune or --save-tuning. Returns the exit status. */
int tune_and_rewrite(Arena *arena, const Options *options);

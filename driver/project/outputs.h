/* Outputs: no report, export or bundle may replace a file that the user would miss.
 *
 * The usual slip is a forgotten name, as in `--report *.cu`. The file at stake is then no input of the run, so the
 * test is of what the file is, as well as of what the run reads. */
#pragma once

#include "driver/project/project.h"

/* Before any work. Prints an error and returns false if the options name such a file, or one file twice. */
bool outputs_check(Arena *arena, const Options *options);
/* The same for the files that the project turned out to read. */
bool outputs_spare_project(Arena *arena, const Options *options, const Project *project);
/* The same for any paths. */
bool outputs_spare_inputs(Arena *arena, const Options *options, const Project *project, Strings paths);

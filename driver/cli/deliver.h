/* Deliver: writes what the options ask for, from reports to the changed files. */
#pragma once

#include "driver/project/project.h"

/* Returns the exit status: EXIT_FINDINGS for a --dry-run that would change something. */
int deliver(Arena *arena, const Options *options, const Project *project, const Edits *lifted, Report *report);

/* The directory that paths in patches and reports start from: the repository's root, as in `git diff`, or else the
 * working directory, provided that it holds all of the project's files. */
const char *deliver_root(Arena *arena, const Project *project);
/* Writes only the reports. Prints an error and returns false if one cannot be written. */
bool deliver_reports(Arena *arena, const Options *options, const Project *project, const Edits *edits, Report *report);
/* Copies all the runtime headers to `directory`/copylift. */
bool deliver_headers(Arena *arena, const char *directory);

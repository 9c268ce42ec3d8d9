/* Missing headers: a run on a directory has no build to say where the project's own headers are, so it looks. */
#pragma once

#include "driver/project/project.h"

/* Where a unit's task failed for a header that exactly one file under the named directories can be, adds that file's
 * directory to the unit's flags and parses it again. Each directory that is added gets a note. */
bool missing_headers_find(Arena *arena, const Options *options, const Project *project, LoadedUnit *units, Task *tasks);

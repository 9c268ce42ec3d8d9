/* Includers: a header, or a source that another includes, often means little alone. It is then read through a source
 * nearby that includes it. */
#pragma once

#include "driver/project/project.h"

/* True for a header, and for a source that one beside it includes. */
bool includers_may_exist(Arena *arena, const char *path);
/* Replaces the unit, which may have failed to parse, with an includer that shows more of its kernels. */
void includers_try(Arena *arena, const Options *options, Project *project, LoadedUnit *unit);

/* Line marks: #line directives that make a compiler blame the original file for what it finds in a copy.
 *
 * A line that holds any of the original text keeps its number. A new line takes the number of the place where it was
 * put. */
#pragma once

#include "driver/report/changes.h"

/* The new contents of the file, which may have no edits, marked as `name`. */
const char *line_marks_add(Arena *arena, const Change *change, const char *name, size_t *length);

/* #line directives that give rewritten text the line numbers of the original.
 *
 * A line that holds any of the original text keeps its number. A new line takes the number of the place where it was
 * put. */
#pragma once

#include "core/changes.h"

/* Adds the directives to `insertions`, at offsets in the new contents. If `only` is given, just the lines that hold
 * those places of the original get their numbers back. */
void line_directives_find(Arena *arena, const Change *change, const Spans *only, Edits *insertions);
/* The new contents of the file, with the directives. */
const char *line_directives_add(Arena *arena, const Change *change, size_t *length);

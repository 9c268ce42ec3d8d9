/* Identifiers in the user's text and macros. */
#pragma once

#include "core/ir/ir.h"

/* Finds the next identifier outside comments and literals, from *at up to `end`. Returns its length, with *at at
 * its start, or 0. */
size_t next_identifier(const char **at, const char *end);
/* The first use of the name in `text`, at or after `from`, that is not a member's. NULL if there is none. */
const char *text_find_name(const char *text, const char *from, const char *name);
bool text_names(const char *text, const char *name);
/* The text of each #define in the file. */
Spans macro_definitions(Arena *arena, const SourceFile *file);
bool unit_has_macro(const Unit *unit, const char *name);
bool token_is_macro(Arena *arena, const Unit *unit, const SourceFile *file, size_t index);

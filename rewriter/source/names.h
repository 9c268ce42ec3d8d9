/* Names: new identifiers that clash with none of the user's, macros included. */
#pragma once

#include "core/ir/ir.h"
#include "core/support/string_set.h"

typedef struct {
    Arena *arena;
    const Unit *unit;
    StringSet taken;
} Names;

/* The text of each #define in the file. */
Spans macro_definitions(Arena *arena, const SourceFile *file);
/* What the project's macro definitions spell. */
Names names_in_macros(Arena *arena, const Unit *unit);
/* For locals: avoids what the kernel, its helpers and the project's macro definitions spell. */
Names names_for_kernel(Arena *arena, const Unit *unit, const Kernel *kernel);
/* For functions: avoids everything in the unit's own files. */
Names names_for_unit(Arena *arena, const Unit *unit);
bool names_is_free(const Names *names, const char *name);
/* `wanted`, with a number after it if need be. It is then taken. */
const char *names_claim(Names *names, const char *wanted);
bool unit_has_macro(const Unit *unit, const char *name);

/* Finds the next identifier outside comments and literals, from *at up to `end`. Returns its length, with *at at
 * its start, or 0. */
size_t next_identifier(const char **at, const char *end);
bool text_names(const char *text, const char *name);
/* Replaces each use of the name that is not a member's. */
const char *text_renamed(Arena *arena, const char *text, const char *name, const char *replacement);

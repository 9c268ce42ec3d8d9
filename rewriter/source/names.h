/* Names: new identifiers that clash with none of the user's, macros included. */
#pragma once

#include "core/ir/ir.h"
#include "core/support/string_set.h"

typedef struct {
    Arena *arena;
    const Unit *unit;
    StringSet taken;
} Names;

/* For locals: avoids what the kernel, its helpers and the project's macro definitions spell. */
Names names_for_kernel(Arena *arena, const Unit *unit, const Kernel *kernel);
/* For functions: avoids everything in the unit's own files. */
Names names_for_unit(Arena *arena, const Unit *unit);
bool names_is_free(const Names *names, const char *name);
/* `wanted`, with a number after it if need be. It is then taken. */
const char *names_claim(Names *names, const char *wanted);

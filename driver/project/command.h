/* A compiler's whole command, which may stand behind wrappers such as ccache, env or nice. */
#pragma once

#include "frontend/parse/flags.h"

/* The index of the compiler among a command's words. */
size_t command_compiler_index(Strings command);
/* Reads the compiler's flags, with those of the variables that the command sets, as in `env NVCC_APPEND_FLAGS=-G`. */
bool command_read_flags(Arena *arena, Strings command, const char *directory, CompilerFlags *flags);
/* The command behind `env`, if this process has variables that add flags to it. */
Strings command_with_environment(Arena *arena, Strings command);

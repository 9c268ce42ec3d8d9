/* Keeps what a compiler said about a unit, so that a repeated run compiles nothing. */
#pragma once

#include "tuner/compiler.h"

#include <stdint.h>

/* Continues a hash of the sources with the compiler, its flags, the runtime headers and copylift itself. A change to a
 * system header alone is not seen. */
uint64_t figure_cache_key(Arena *arena, const Compiler *compiler, const CompilerFlags *flags, uint64_t hash);
const char *figure_cache_file(Arena *arena, const char *directory, const CompileJob *job, uint64_t sources);
/* False if the file is missing or damaged. */
bool figure_cache_read(Arena *arena, const char *path, Entries *entries);
/* A failure costs only a later compilation, and is not reported. */
void figure_cache_write(const char *path, Entries entries);

/* Prints a fault as a compiler would: each thread's action at its line, with the line's text. */
#pragma once

#include "verifier/compare/verdict.h"

void fault_text_print(const VerifyRequest *request, Level level, SideName side, const char *launch_title,
                      const json_t *fault);

/* The path from the current directory, if it lies there. */
const char *short_path(Arena *arena, const char *path);

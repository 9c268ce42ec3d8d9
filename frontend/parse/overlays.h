/* Text that clang reads in place of a file's own. */
#pragma once

#include "frontend/parse/parser.h"

/* The text that clang will read for the file, to be changed in place. */
char *overlays_open(Arena *arena, ParseRequest *request, const SourceFile *source);
/* Adds to the end of the main file. */
bool overlays_append(Arena *arena, ParseRequest *request, const char *more);

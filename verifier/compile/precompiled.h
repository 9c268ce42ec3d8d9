/* The cache of precompiled headers. An entry holds the prelude and the toolkit's and PyTorch's headers that a file
 * opens with, which can take seconds to parse. It is keyed on those and on the flags that can change them. */
#pragma once

#include "core/support/vec.h"

typedef struct {
    const char *cache_directory, *prelude, *toolkit;
    const char *source_text;
    Strings command; /* for clang, with no input yet */
} PrecompileRequest;

/* The entry's path, built if need be. NULL if it cannot be had, which only costs time. */
const char *precompiled_header(Arena *arena, const PrecompileRequest *request);

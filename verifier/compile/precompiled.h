/* The cache of precompiled preludes. An entry is keyed on the flags that can change the vendor's headers. */
#pragma once

#include "support/vec.h"

/* The precompiled form of `prelude` for a clang command that has no input yet, built if need be. NULL if it cannot be
 * had, which only costs time. */
const char *precompiled_header(Arena *arena, const char *directory, Strings command, const char *prelude);

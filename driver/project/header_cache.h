/* The header cache: precompiled SDK and standard headers, which are most of the time that a parse takes.
 *
 * An entry is two files, named by a hash of the headers and of the flags that bear on them:
 *
 *   KEY.pch     clang's own
 *   KEY.index   its own checksum, that of the .pch, each file read with its size and times, and the macros
 *
 * An entry that fails any of these checks is built again. Whatever goes wrong, the unit can be parsed without one. */
#pragma once

#include "frontend/frontend.h"

typedef struct {
    Strings toolchain_arguments; /* locate the SDK and name the architecture */
    Strings user_arguments;      /* the build's own */
    const char *toolkit;         /* may be NULL */
    Strings headers;             /* beyond those that every CUDA unit has */
} HeaderRequest;

/* NULL if there is no usable entry and none can be built. */
const Precompiled *header_cache_get(Arena *arena, const HeaderRequest *request);

/* Cache: the directory for what copylift keeps between runs. Anything in it may be deleted at any time. */
#pragma once

#include "core/support/arena.h"

/* Under $COPYLIFT_CACHE_DIR, $XDG_CACHE_HOME/copylift or ~/.cache/copylift. NULL if it cannot be written to. */
const char *cache_directory(Arena *arena, const char *name);

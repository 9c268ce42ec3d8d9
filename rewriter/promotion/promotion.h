/* Writes the plain staged form of a kernel's promoted loops. */
#pragma once

#include "core/changes.h"
#include "transforms/promotion/staged.h"

/* Adds the name of each read's tile to `tiles`, loop by loop. */
Edits promotions_write(Arena *arena, Promotions promotions, Strings *tiles);

/* Writes a promotion as the plain staged form: tiles, copies and barriers. */
#pragma once

#include "core/edits.h"
#include "transforms/promotion.h"

/* Adds the name of each read's tile to `tiles`. */
Edits promotion_write(Arena *arena, const Promotion *promotion, Strings *tiles);

/* Compares, bit for bit, all the device memory that either program has written since the last comparison. */
#pragma once

#include "verifier/compare/side.h"

/* `events` are the two that the sides are stopped at. Returns a description of the first object that differs, or NULL.
 * Adds the number of bytes looked at to `compared`. */
const char *memory_diff(Arena *arena, Side sides[SIDE_COUNT], json_t *const events[SIDE_COUNT], uint64_t *compared);

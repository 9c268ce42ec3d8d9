/* Sets of strings, and the hash behind them. A zero-initialised set is empty. */
#pragma once

#include "core/support/vec.h"

#include <stdint.h>

typedef struct {
    const char **slots;
    size_t count, capacity;
} StringSet;

/* Keeps the pointer, not a copy. Returns false if an equal string was there already. */
bool string_set_add(Arena *arena, StringSet *set, const char *string);
bool string_set_has(const StringSet *set, const char *string);

/* Continues a hash, which starts at 0. It finds accidents, not forgeries. */
uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length);
uint64_t hash_string(uint64_t hash, const char *string);

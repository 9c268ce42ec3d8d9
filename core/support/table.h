/* A hash table from byte strings to pointers, in an arena. A zero-initialised table is empty. */
#pragma once

#include "core/support/arena.h"

typedef struct TableEntry TableEntry;

typedef struct {
    TableEntry **buckets;
    size_t bucket_count, count;
} Table;

/* The place of the key's value, which starts out NULL and never moves. The key is copied. */
void **table_slot(Arena *arena, Table *table, const void *key, size_t length);
/* The key's value, or NULL. */
void *table_find(const Table *table, const void *key, size_t length);

void **table_name_slot(Arena *arena, Table *table, const char *name);
void *table_find_name(const Table *table, const char *name);
void **table_pointer_slot(Arena *arena, Table *table, const void *pointer);
void *table_find_pointer(const Table *table, const void *pointer);

#include "core/support/table.h"

#include "core/support/string_set.h"

#include <string.h>

struct TableEntry {
    TableEntry *next;
    void *value;
    size_t hash, length;
    unsigned char key[];
};

static TableEntry *find_entry(const Table *table, const void *key, size_t length, size_t hash)
{
    if (!table->bucket_count)
        return NULL;
    for (TableEntry *entry = table->buckets[hash % table->bucket_count]; entry; entry = entry->next)
        if (entry->hash == hash && entry->length == length && memcmp(entry->key, key, length) == 0)
            return entry;
    return NULL;
}

static void link_entry(Table *table, TableEntry *entry)
{
    TableEntry **bucket = &table->buckets[entry->hash % table->bucket_count];
    entry->next = *bucket;
    *bucket = entry;
}

static void grow(Arena *arena, Table *table)
{
    const Table old = *table;
    table->bucket_count = 4 * old.bucket_count + 15;
    table->buckets = ARENA_ARRAY(arena, TableEntry *, table->bucket_count);
    for (size_t i = 0; i < old.bucket_count; i++)
        for (TableEntry *entry = old.buckets[i], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
}

void **table_slot(Arena *arena, Table *table, const void *key, size_t length)
{
    const size_t hash = hash_bytes(0, key, length);
    TableEntry *entry = find_entry(table, key, length, hash);
    if (entry)
        return &entry->value;
    if (table->count >= table->bucket_count)
        grow(arena, table);
    entry = arena_alloc(arena, sizeof *entry + length);
    entry->hash = hash;
    entry->length = length;
    memcpy(entry->key, key, length);
    link_entry(table, entry);
    table->count++;
    return &entry->value;
}

void *table_find(const Table *table, const void *key, size_t length)
{
    const TableEntry *entry = find_entry(table, key, length, hash_bytes(0, key, length));
    return entry ? entry->value : NULL;
}

void **table_name_slot(Arena *arena, Table *table, const char *name)
{
    return table_slot(arena, table, name, strlen(name));
}

void *table_find_name(const Table *table, const char *name)
{
    return table_find(table, name, strlen(name));
}

void **table_pointer_slot(Arena *arena, Table *table, const void *pointer)
{
    return table_slot(arena, table, (const void *)&pointer, sizeof pointer);
}

void *table_find_pointer(const Table *table, const void *pointer)
{
    return table_find(table, (const void *)&pointer, sizeof pointer);
}

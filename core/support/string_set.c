#include "core/support/string_set.h"

#include "core/support/text.h"

#include <string.h>

/* Each step is a bijection of the state, so a change to one word always changes the result. */
static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t length)
{
    uint64_t word;
    size_t at = 0;
    /* Four chains at once hide the latency of the multiplication, which matters for a precompiled header. */
    uint64_t lanes[4] = {hash, 1, 2, 3};
    for (; at + sizeof lanes <= length; at += sizeof lanes) {
        uint64_t words[COUNT_OF(lanes)];
        memcpy(words, bytes + at, sizeof words);
        lanes[0] = mix(lanes[0], words[0]), lanes[1] = mix(lanes[1], words[1]);
        lanes[2] = mix(lanes[2], words[2]), lanes[3] = mix(lanes[3], words[3]);
    }
    if (at)
        hash = mix(mix(mix(lanes[0], lanes[1]), lanes[2]), lanes[3]);
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hash = mix(hash, word);
    }
    word = 0;
    memcpy(&word, bytes + at, length - at);
    return mix(mix(hash, word), length + 1);
}

uint64_t hash_string(uint64_t hash, const char *string)
{
    return hash_bytes(hash, string, strlen(string));
}

static const char **find_slot(const StringSet *set, const char *string)
{
    size_t at = hash_string(0, string) % set->capacity;
    while (set->slots[at] && !string_equal(set->slots[at], string))
        at = (at + 1) % set->capacity;
    return &set->slots[at];
}

static void grow(Arena *arena, StringSet *set)
{
    const StringSet old = *set;
    set->capacity = 2 * old.capacity + 16;
    set->slots = ARENA_ARRAY(arena, const char *, set->capacity);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i])
            *find_slot(set, old.slots[i]) = old.slots[i];
}

bool string_set_add(Arena *arena, StringSet *set, const char *string)
{
    if (2 * set->count >= set->capacity)
        grow(arena, set);
    const char **slot = find_slot(set, string);
    if (*slot)
        return false;
    *slot = string;
    set->count++;
    return true;
}

bool string_set_has(const StringSet *set, const char *string)
{
    return set->capacity && *find_slot(set, string);
}

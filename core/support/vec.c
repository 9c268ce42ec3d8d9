#include "core/support/vec.h"

#include <string.h>

void *vec_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (items && count < *capacity)
        return items;
    *capacity = count ? 2 * count : 4;
    void *larger = arena_alloc(arena, *capacity * item_size);
    if (items)
        memcpy(larger, items, count * item_size);
    return larger;
}

bool vec_has_pointer(const void *items, size_t count, const void *pointer)
{
    for (size_t i = 0; i < count; i++) {
        const void *item;
        memcpy((void *)&item, (const char *)items + i * sizeof item, sizeof item);
        if (item == pointer)
            return true;
    }
    return false;
}

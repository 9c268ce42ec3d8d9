/* Growable arrays in an arena. A zero-initialised vector is empty. */
#pragma once

#include "core/support/arena.h"

#include <stdbool.h>

#define VEC(Type)                                                                                                      \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        size_t count, capacity;                                                                                        \
    }

/* Returns storage with room for one more item: `items` itself, or a larger copy. */
void *vec_grow(Arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
    __attribute__((returns_nonnull));

/* Appends an item, which may be a compound literal. The item's expression must not push to the same vector. */
#define VEC_PUSH(arena, vec, ...)                                                                                      \
    do {                                                                                                               \
        (vec).items = (__typeof__((vec).items))vec_grow((arena), (void *)(vec).items, (vec).count, &(vec).capacity,    \
                                                        sizeof(__typeof__(*(vec).items)));                             \
        (vec).items[(vec).count] = (__VA_ARGS__);                                                                      \
        (vec).count++;                                                                                                 \
    } while (0)

/* Loops with `name` bound to a copy of each item that the vector held at the start. */
#define VEC_FOR(name, vec)                                                                                             \
    for (__typeof__(*(vec).items) name, *name##_at = (vec).items,                                                      \
                                        *name##_end = (vec).count ? name##_at + (vec).count : name##_at;               \
         name##_at != name##_end && ((name) = *name##_at, true); name##_at++)

#define VEC_LAST(vec) ((vec).items[(vec).count - 1])

/* For vectors of pointers. */
bool vec_has_pointer(const void *items, size_t count, const void *pointer);
#define VEC_HAS(vec, pointer) vec_has_pointer((const void *)(vec).items, (vec).count, (pointer))
#define VEC_ADD_ONCE(arena, vec, pointer)                                                                              \
    do {                                                                                                               \
        if (!VEC_HAS(vec, pointer))                                                                                    \
            VEC_PUSH(arena, vec, pointer);                                                                             \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef VEC(const char *) Strings;

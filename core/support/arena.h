/* Arena: memory that is allocated piece by piece and released all at once. */
#pragma once

#include <stddef.h>

typedef struct ArenaChunk ArenaChunk;

/* A zero-initialised Arena is empty and ready for use. */
typedef struct {
    ArenaChunk *chunks;
} Arena;

/* Returns zeroed memory, aligned for any type. Ends the process if memory runs out. */
void *arena_alloc(Arena *arena, size_t bytes) __attribute__((returns_nonnull));
void arena_release(Arena *arena);

/* An arena that starts out in the caller's zeroed, page-aligned memory. It must not be released. */
Arena arena_in(void *memory, size_t size);
/* How much of that memory it has used; 0 if it has outgrown it. */
size_t arena_extent(const Arena *arena, const void *memory);

#define ARENA_NEW(arena, Type) ((Type *)arena_alloc((arena), sizeof(Type)))
#define ARENA_ARRAY(arena, Type, count) ((Type *)arena_alloc((arena), sizeof(Type) * (size_t)(count)))

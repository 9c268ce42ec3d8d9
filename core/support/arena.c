#include "core/support/arena.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNK_BYTES = 64 * 1024 };

/* AddressSanitizer knows only the chunks, unless each piece is followed by a gap that it watches. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)(start), (void)(size))
enum { GAP_BYTES = 0 };
#endif

struct ArenaChunk {
    ArenaChunk *next;
    size_t used, size;
    alignas(max_align_t) char bytes[];
};

static ArenaChunk *chunk_new(size_t size)
{
    ArenaChunk *chunk = calloc(1, sizeof *chunk + size);
    if (!chunk) {
        fputs("copylift: error: out of memory\n", stderr);
        exit(2);
    }
    chunk->size = size;
    return chunk;
}

void *arena_alloc(Arena *arena, size_t bytes)
{
    const size_t wanted = bytes;
    bytes = (bytes + GAP_BYTES + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    ArenaChunk *chunk = arena->chunks;
    if (!chunk || chunk->size - chunk->used < bytes) {
        const int oversized = bytes > CHUNK_BYTES / 4;
        /* An oversized piece goes behind the open chunk, which still has room for small ones. */
        ArenaChunk **link = oversized && chunk ? &chunk->next : &arena->chunks;
        chunk = chunk_new(oversized ? bytes : CHUNK_BYTES);
        chunk->next = *link;
        *link = chunk;
    }
    void *memory = chunk->bytes + chunk->used;
    chunk->used += bytes;
    ASAN_POISON_MEMORY_REGION((char *)memory + wanted, bytes - wanted);
    return memory;
}

void arena_release(Arena *arena)
{
    while (arena->chunks) {
        ArenaChunk *next = arena->chunks->next;
        free(arena->chunks);
        arena->chunks = next;
    }
}

Arena arena_in(void *memory, size_t size)
{
    ArenaChunk *chunk = memory;
    chunk->size = size - sizeof *chunk;
    return (Arena){chunk};
}

size_t arena_extent(const Arena *arena, const void *memory)
{
    const ArenaChunk *chunk = arena->chunks;
    return chunk == memory && !chunk->next ? sizeof *chunk + chunk->used : 0;
}

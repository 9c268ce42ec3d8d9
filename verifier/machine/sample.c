#include "verifier/machine/sample.h"

#include <stdlib.h>

typedef struct {
    uint64_t *blocks, count, wanted;
    uint64_t *seen, seen_size; /* an open-addressed set of block + 1 */
} Sample;

static void add_block(Sample *sample, uint64_t block)
{
    if (sample->count == sample->wanted)
        return;
    uint64_t at = block * UINT64_C(0x9E3779B97F4A7C15) % sample->seen_size;
    for (; sample->seen[at]; at = (at + 1) % sample->seen_size)
        if (sample->seen[at] == block + 1)
            return;
    sample->seen[at] = block + 1;
    sample->blocks[sample->count++] = block;
}

/* Adds the blocks that are first, last or central in each dimension, and central in exactly `middles` of them. */
static void add_landmarks(Sample *sample, Dim3 grid, unsigned middles)
{
    const uint64_t xs[] = {grid.x - 1, 0, grid.x / 2}, ys[] = {grid.y - 1, 0, grid.y / 2};
    const uint64_t zs[] = {grid.z - 1, 0, grid.z / 2};
    for (unsigned i = 0; i < 27; i++) {
        const unsigned x = i % 3, y = i / 3 % 3, z = i / 9;
        if (x / 2 + y / 2 + z / 2 == middles)
            add_block(sample, (zs[z] * grid.y + ys[y]) * grid.x + xs[x]);
    }
}

static uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9E3779B97F4A7C15); /* SplitMix64 */
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

static int compare_blocks(const void *a, const void *b)
{
    const uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

uint64_t *sample_blocks(Arena *arena, Dim3 grid, uint64_t count, uint64_t seed)
{
    Sample sample = {.blocks = ARENA_ARRAY(arena, uint64_t, count), .wanted = count, .seen_size = 2 * count + 1};
    sample.seen = ARENA_ARRAY(arena, uint64_t, sample.seen_size);
    add_block(&sample, dim3_volume(grid) - 1);
    add_block(&sample, 0);
    for (unsigned middles = 0; middles <= 3; middles++)
        add_landmarks(&sample, grid, middles);
    while (sample.count < count)
        add_block(&sample, next_random(&seed) % dim3_volume(grid));
    qsort(sample.blocks, count, sizeof(uint64_t), compare_blocks);
    return sample.blocks;
}

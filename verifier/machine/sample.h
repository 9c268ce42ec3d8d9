/* Chooses which blocks of a large grid to run. Guards matter at the edges, so those come first: the last block and the
 * first, the other corners, the middles of the edges and faces, and then seeded blocks from anywhere. */
#pragma once

#include "verifier/machine/machine.h"

/* Returns `count` distinct linear block indices in ascending order. The grid must have at least that many. */
uint64_t *sample_blocks(Arena *arena, Dim3 grid, uint64_t count, uint64_t seed);

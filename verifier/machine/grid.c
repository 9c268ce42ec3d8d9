#include "verifier/machine/grid.h"

#include "verifier/machine/bulk.h"
#include "verifier/machine/faults.h"
#include "verifier/machine/inflight.h"
#include "verifier/machine/mbarrier.h"
#include "verifier/machine/sample.h"
#include "verifier/machine/shadow.h"
#include "verifier/machine/wave_copies.h"
#include "verifier/machine/waves.h"

#include <stdio.h>

Running running;
Arena machine_arena;
uint64_t grid_output_digest;

static bool run_block(const GridLaunch *launch, uint64_t index)
{
    running.block_index = dim3_unflatten(index, launch->grid);
    order_begin_block();
    shadow_begin_block(launch->kernel->partial_sync);
    inflight_begin_block();
    mbarrier_begin_block();
    bulk_begin_block();
    waves_begin_block();
    wave_copies_begin_block();
    if (!threads_run_block(launch->kernel->entry, launch->arguments))
        return false;
    inflight_end_block();
    bulk_end_block();
    wave_copies_end_block();
    return true;
}

void grid_run(const GridLaunch *launch, BlockSampling sampling, GridProgress *progress)
{
    running.grid_shape = launch->grid;
    running.block_shape = launch->block;
    running.static_shared_bytes = (uint32_t)launch->kernel->static_shared_bytes;
    running.dynamic_shared_bytes = (uint32_t)launch->dynamic_shared_bytes;
    launch->kernel->dynamic_shared->size = launch->dynamic_shared_bytes;
    launch_faults.count = 0;
    grid_output_digest = 0;

    Arena arena = {0};
    uint64_t count = dim3_volume(launch->grid);
    const uint64_t *sample = NULL;
    if (sampling.max_blocks && sampling.max_blocks < count) {
        count = sampling.max_blocks;
        sample = sample_blocks(&arena, launch->grid, count, sampling.seed);
    }
    progress->blocks_wanted = count;
    progress->blocks_done = 0;
    bool completed = true;
    for (uint64_t i = 0; i < count && completed; i++) {
        completed = run_block(launch, sample ? sample[i] : i);
        progress->blocks_done = i + 1;
    }
    arena_release(&arena);
}

void grid_print(const char *text)
{
    fputs(text, stdout);
    uint64_t hash = UINT64_C(0xCBF29CE484222325); /* FNV-1a */
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001B3);
    grid_output_digest += hash;
}

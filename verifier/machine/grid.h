/* Launches: runs a kernel's blocks one after another, all of them or a sample. */
#pragma once

#include "verifier/machine/space.h"
#include "verifier/machine/threads.h"

typedef struct KernelInterface KernelInterface;

typedef struct {
    const char *symbol, *name;
    KernelEntry *entry;
    const KernelInterface *interface; /* only where launches are made for it */
    SiteId first_site, end_site;
    DeviceObject *dynamic_shared;
    uint64_t static_shared_bytes;
    uint32_t max_threads;             /* from its launch bounds, or zero */
    int64_t dynamic_shared_allowance; /* as the program set it, or negative */
    bool partial_sync;                /* it can order some threads and not others */
} DeviceKernel;

typedef struct {
    const DeviceKernel *kernel;
    Dim3 grid, block;
    uint64_t dynamic_shared_bytes;
    void **arguments;
} GridLaunch;

typedef struct {
    uint64_t max_blocks; /* zero for all */
    uint64_t seed;
} BlockSampling;

/* Read by another process, to show progress and to notice an endless loop. */
typedef struct {
    volatile uint64_t blocks_done, blocks_wanted;
} GridProgress;

/* Leaves what it finds in launch_faults. Stops at a block that traps or deadlocks. */
void grid_run(const GridLaunch *launch, BlockSampling sampling, GridProgress *progress);

/* An order-independent digest of what the launch printed. */
extern uint64_t grid_output_digest;
void grid_print(const char *text);

/* The architectures that plans are made for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name; /* "sm_80" */
    bool has_async_copy;
    int shared_per_sm, shared_reserved_per_block, shared_unit; /* bytes */
    int blocks_per_sm, threads_per_sm;
} Target;

enum { STATIC_SHARED_LIMIT = 48 * 1024, MAX_BLOCK_THREADS = 1024, WARP_LANES = 32 };

/* True from sm_90 on. */
bool target_has_tensor_copy(const Target *target);
/* Takes sm_90, sm_90a, sm_100f and compute_90 alike. NULL if the name is unknown. */
const Target *target_find(const char *name);
/* All of them, oldest first. */
const Target *target_table(size_t *count);
/* Resident blocks on one SM, registers aside. */
int target_resident_blocks(const Target *target, int threads, long shared_bytes);

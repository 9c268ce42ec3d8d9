/* The architectures that plans are made for. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum { VENDOR_NVIDIA, VENDOR_AMD } GpuVendor;

typedef enum {
    COPY_THROUGH_REGISTERS,
    COPY_BY_LANE, /* each lane names both addresses: cp.async, and gfx1250's async loads */
    COPY_BY_WAVE, /* direct-to-LDS: a wave fills one run of consecutive slots */
} CopyMechanism;

typedef struct {
    const char *name; /* "sm_80", "gfx950" */
    GpuVendor vendor;
    CopyMechanism mechanism;
    int widest_copy;      /* bytes that a lane copies asynchronously at once */
    bool has_tensor_copy; /* TMA or TDM */
    int wave_lanes, banks;
    int static_shared_limit;                                   /* bytes a block */
    int shared_per_sm, shared_reserved_per_block, shared_unit; /* bytes; on AMD, for a CU or a WGP */
    int blocks_per_sm, threads_per_sm;
    int registers_per_sm;
} Target;

/* STATIC_SHARED_LIMIT is what every target can compile. */
enum { STATIC_SHARED_LIMIT = 48 * 1024, MAX_BLOCK_THREADS = 1024 };

static inline bool target_has_async_copy(const Target *target)
{
    return target->mechanism != COPY_THROUGH_REGISTERS;
}

/* What the planner asks of a target. It never asks for the vendor. */
typedef enum {
    HAS_ASYNC_COPY,
    HAS_COPY_BY_LANE,
    HAS_DIRECT_TO_LDS,
    HAS_TMA,
    HAS_TDM,
    /* Waits count committed groups. Otherwise they count instructions, so that a deep pipeline has to count too, and
     * the hardware's barrier does not wait for reads of shared memory. */
    HAS_COMMIT_GROUPS,
    HAS_SHARED_OPT_IN, /* the host can ask for more dynamic shared memory than the static limit */
    /* With no attribute, a kernel may take more registers than the largest block can have. */
    HAS_FREE_REGISTERS,
    HAS_CUDA_HOST_API, /* tensor.h and the driver's queries compile */
} Capability;

bool target_has(const Target *target, Capability capability);

/* Takes sm_90, sm_90a, sm_100f and compute_90 alike, and gfx90a with features such as :xnack+. NULL if the name is
 * unknown. */
const Target *target_find(const char *name);
/* What is planned for when nothing names a target. */
const Target *target_default(GpuVendor vendor);
/* All of them, each vendor's oldest first. */
const Target *target_table(size_t *count);
/* Resident blocks on one SM, registers aside. */
int target_resident_blocks(const Target *target, int threads, long shared_bytes);

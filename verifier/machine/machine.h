/* The simulated GPU: what its modules share.
 *
 * A process runs one program, one block at a time, and each thread of the block is a fiber. Compiled code calls in
 * with no context argument, so the machine's state is global. Nothing in this folder knows a vendor's instructions. */
#pragma once

#include "core/support/vec.h"

#include <stdint.h>

enum { MAX_THREADS = 1024, WARP_LANES = 32, SITE_BITS = 19 };

typedef struct {
    uint32_t x, y, z;
} Dim3;

/* Identifies one instruction of the inlined program. Zero is no site. */
typedef uint32_t SiteId;

/* Who is executing. Compiled code reads the indices and shapes directly. */
typedef struct {
    uint32_t thread; /* linear index in the block */
    Dim3 thread_index, block_index, block_shape, grid_shape;
    uint32_t static_shared_bytes, dynamic_shared_bytes;
    uint32_t position; /* set before each wave-wide operation: see waves.h */
    SiteId call_site;  /* set before each call to a library function */
} Running;

extern Running running;

/* Holds whatever lives as long as the program does. */
extern Arena machine_arena;

static inline uint64_t dim3_volume(Dim3 shape)
{
    return (uint64_t)shape.x * shape.y * shape.z;
}

static inline Dim3 dim3_unflatten(uint64_t index, Dim3 shape)
{
    return (Dim3){(uint32_t)(index % shape.x), (uint32_t)(index / shape.x % shape.y),
                  (uint32_t)(index / shape.x / shape.y)};
}

/* Simulated addresses are real ones, and are passed around as integers. */
static inline void *address_to_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

/* Tells the user of a limit on what the run shows. The text must outlive the call. */
void machine_note(const char *text);
/* Ends the run with no verdict; the text says what could not be done. Defined by the process that hosts the machine. */
_Noreturn void machine_give_up(const char *format, ...) __attribute__((format(printf, 1, 2)));

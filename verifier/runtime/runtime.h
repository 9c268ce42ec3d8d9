/* The stand-in runtime. CUDA's and HIP's calls differ only in their prefix, and their errors have the same values, so
 * one implementation serves both. What differs between versions or vendors is in the vendor's folder and its prelude.
 */
#pragma once

#include "verifier/vendor.h"

typedef enum {
    RUNTIME_SUCCESS = 0,
    RUNTIME_INVALID_VALUE = 1,
    RUNTIME_OUT_OF_MEMORY = 2,
    RUNTIME_INVALID_CONFIGURATION = 9,
    RUNTIME_INVALID_SYMBOL = 13,
    RUNTIME_INVALID_DEVICE_FUNCTION = 98,
    RUNTIME_INVALID_DEVICE = 101,
} RuntimeError;

typedef struct {
    const char *prefix;             /* "cuda" or "hip" */
    const char *out_of_memory_name; /* the one error that they name differently */
    int version;                    /* 80 for sm_80, 0x950 for gfx950 */
    int wave_lanes;
    int default_shared_bytes, most_shared_bytes; /* of a block: without asking for more, and with */
    int threads_per_sm, blocks_per_sm;
    Dim3 largest_grid, largest_block;
} RuntimeDevice;

extern const HostContext *runtime_context;
extern RuntimeDevice runtime_device;

/* Returns the error, and keeps it for GetLastError. */
RuntimeError runtime_fail(RuntimeError error);

/* The program's threads may call the API at once. The lock is recursive. */
void runtime_lock(void);
void runtime_unlock(void);

/* Why the device would refuse the launch, or NULL. */
const char *runtime_find_rejection(Arena *arena, const GridLaunch *launch);

/* The variable that the host knows by this address, or NULL. */
DeviceObject *runtime_find_symbol(const void *host_address);
/* The address that the host knows the kernel by, or NULL. */
const void *runtime_host_address(const DeviceKernel *kernel);

RuntimeError runtime_allocate(uint64_t *pointer, uint64_t size);
RuntimeError runtime_free(uint64_t address);
RuntimeError runtime_copy_rows(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch, uint64_t width,
                               uint64_t height);
/* Whether the host may access these bytes. Those that it writes are then compared before the next launch. */
bool runtime_may_use(uint64_t address, uint64_t size, bool writes);

#define WITH_ASYNC(name, function) NATIVE_FUNCTION(name, function), NATIVE_FUNCTION(name "Async", function)

/* Adds the table's functions. An asterisk in a name stands for the prefix. */
void runtime_add_functions(Arena *arena, const NativeFunction *table, size_t count, NativeFunctions *functions);
void runtime_add_device_api(Arena *arena, NativeFunctions *functions);
void runtime_add_memory_api(Arena *arena, NativeFunctions *functions);
void runtime_add_launch_api(Arena *arena, NativeFunctions *functions);

/* ---- For device code ---- */

/* The arguments are packed as a struct's members would be, if an int took `int_bytes`. */
const char *device_format(Arena *arena, const char *format, const char *arguments, size_t int_bytes);
void device_assert_failed(const char *condition);
uint64_t device_malloc(uint64_t size);
void device_free(uint64_t address);

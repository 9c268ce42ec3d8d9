/* What the parts of the NVIDIA vendor share. */
#pragma once

#include "verifier/vendor.h"

/* cudaError_t's values, which are part of the runtime's ABI. */
typedef enum {
    CUDA_SUCCESS = 0,
    CUDA_INVALID_VALUE = 1,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_INVALID_CONFIGURATION = 9,
    CUDA_INVALID_SYMBOL = 13,
    CUDA_INVALID_DEVICE_FUNCTION = 98,
    CUDA_INVALID_DEVICE = 101,
} CudaError;

/* Returns the error, and keeps it for cudaGetLastError. */
CudaError cuda_fail(CudaError error);

/* The program's threads may call the API at once. The lock is recursive. */
void cuda_lock(void);
void cuda_unlock(void);

extern const HostContext *cuda_context;

enum { CUDA_DEFAULT_SHARED_BYTES = 48 << 10 };

typedef struct {
    int version; /* 80 for sm_80 */
    int shared_kib_per_block, threads_per_sm, blocks_per_sm;
} CudaLimits;

CudaLimits cuda_limits(void);

/* The variable that the host knows by this address, or NULL. */
DeviceObject *cuda_find_symbol(const void *host_address);

/* `name` is what follows "llvm.nvvm.wmma." in an intrinsic's name. NULL if it is not modelled. */
const Operation *wmma_decode(const char *name, unsigned operand_count);

void cuda_add_device_api(Arena *arena, NativeFunctions *functions);
void cuda_add_memory_api(Arena *arena, NativeFunctions *functions);
void cuda_add_launch_api(Arena *arena, NativeFunctions *functions);
void cuda_add_driver_api(Arena *arena, NativeFunctions *functions);
void cuda_add_device_library(Arena *arena, NativeFunctions *functions);

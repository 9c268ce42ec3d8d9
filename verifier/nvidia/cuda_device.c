/* The CUDA runtime's calls about errors, the device, streams and events. There is one device, and all work is done
 * when it is submitted, so streams order nothing and events always measure one millisecond. The calls that fill a
 * struct are in shims/cuda_prelude.h, where the toolkit's own layout is known. */
#include "verifier/nvidia/nvidia.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local CudaError last_error;

void cuda_lock(void)
{
    pthread_mutex_lock(&lock);
}

void cuda_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

CudaError cuda_fail(CudaError error)
{
    return last_error = error;
}

static CudaError peek_at_last_error(void)
{
    return last_error;
}

static CudaError get_last_error(void)
{
    const CudaError error = last_error;
    last_error = CUDA_SUCCESS;
    return error;
}

static const struct {
    CudaError error;
    const char *name, *text;
} errors[] = {
    {CUDA_SUCCESS, "cudaSuccess", "no error"},
    {CUDA_INVALID_VALUE, "cudaErrorInvalidValue", "invalid argument"},
    {CUDA_OUT_OF_MEMORY, "cudaErrorMemoryAllocation", "out of memory"},
    {CUDA_INVALID_CONFIGURATION, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
    {CUDA_INVALID_SYMBOL, "cudaErrorInvalidSymbol", "invalid device symbol"},
    {CUDA_INVALID_DEVICE_FUNCTION, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {CUDA_INVALID_DEVICE, "cudaErrorInvalidDevice", "invalid device ordinal"},
};

static const char *error_name(CudaError error)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].error == error)
            return errors[i].name;
    return "unrecognized error code";
}

static const char *error_text(CudaError error)
{
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].error == error)
            return errors[i].text;
    return "unrecognized error code";
}

CudaLimits cuda_limits(void)
{
    /* From the programming guide's "Compute Capabilities". A version that is not listed takes the row before it. */
    static const CudaLimits table[] = {
        {75, 64, 1024, 16}, {80, 163, 2048, 32}, {86, 99, 1536, 16},  {87, 163, 1536, 16},
        {89, 99, 1536, 24}, {90, 227, 2048, 32}, {120, 99, 1536, 24},
    };
    const int version = (int)strtol(cuda_context->architecture + strlen("sm_"), NULL, 10);
    CudaLimits limits = table[0];
    for (size_t i = 0; i < COUNT_OF(table) && table[i].version <= version; i++)
        limits = table[i];
    limits.version = version;
    return limits;
}

static CudaError get_attribute(int *value, int attribute, int device)
{
    const CudaLimits limits = cuda_limits();
    const int shared = limits.shared_kib_per_block << 10, reserved = limits.version >= 80 ? 1024 : 0;
    /* By cudaDeviceAttr's values. A feature that is not listed is absent. */
    const int values[] = {
        [1] = MAX_THREADS,
        [2] = 1024,
        [3] = 1024,
        [4] = 64,
        [5] = INT32_MAX,
        [6] = 65535,
        [7] = 65535,
        [8] = CUDA_DEFAULT_SHARED_BYTES,
        [9] = 65536, /* constant memory */
        [10] = WARP_LANES,
        [11] = INT32_MAX, /* pitch */
        [12] = 65536,     /* registers */
        [13] = 1000000,   /* kHz */
        [14] = 512,       /* texture alignment */
        [15] = 1,         /* overlaps copies */
        [16] = 4,         /* multiprocessors: few, so that grids sized by them stay small */
        [19] = 1,         /* maps host memory */
        [31] = 1,         /* concurrent kernels */
        [36] = 1000000,   /* memory kHz */
        [37] = 384,       /* bus width */
        [38] = 4 << 20,   /* L2 */
        [39] = limits.threads_per_sm,
        [40] = 2, /* copy engines */
        [41] = 1, /* unified addressing */
        [75] = limits.version / 10,
        [76] = limits.version % 10,
        [81] = shared + reserved,
        [82] = 65536, /* registers */
        [83] = 1,     /* managed memory */
        [89] = 1,     /* concurrent managed access */
        [97] = shared,
        [106] = limits.blocks_per_sm,
        [111] = reserved,
        [115] = 1, /* memory pools */
    };
    if (device != 0)
        return cuda_fail(CUDA_INVALID_DEVICE);
    *value = attribute >= 0 && (size_t)attribute < COUNT_OF(values) ? values[attribute] : 0;
    return CUDA_SUCCESS;
}

static CudaError succeed(void)
{
    return CUDA_SUCCESS;
}

static CudaError give_zero(int *value)
{
    *value = 0;
    return CUDA_SUCCESS;
}

static CudaError give_one(int *value)
{
    *value = 1;
    return CUDA_SUCCESS;
}

static CudaError set_device(int device)
{
    return device == 0 ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_DEVICE);
}

static CudaError get_priority_range(int *least, int *greatest)
{
    if (least)
        *least = 0;
    if (greatest)
        *greatest = 0;
    return CUDA_SUCCESS;
}

/* Handles are distinct, and clear of the small numbers that name the default streams. */
static CudaError create_handle(uint64_t *handle)
{
    static _Atomic uint64_t next = 0x1000;
    *handle = next += 16;
    return CUDA_SUCCESS;
}

static CudaError elapsed_time(float *milliseconds)
{
    *milliseconds = 1;
    return CUDA_SUCCESS;
}

static CudaError launch_host_function(void *stream, void (*function)(void *), void *data)
{
    (void)stream;
    function(data);
    return CUDA_SUCCESS;
}

static CudaError add_callback(void *stream, void (*function)(void *, CudaError, void *), void *data)
{
    function(stream, CUDA_SUCCESS, data);
    return CUDA_SUCCESS;
}

void cuda_add_device_api(Arena *arena, NativeFunctions *functions)
{
    static const char *const without_effect[] = {
        "cudaDeviceSynchronize",
        "cudaThreadSynchronize",
        "cudaDeviceReset",
        "cudaThreadExit",
        "cudaSetDeviceFlags",
        "cudaDeviceSetLimit",
        "cudaDeviceSetCacheConfig",
        "cudaDeviceSetSharedMemConfig",
        "cudaFuncSetCacheConfig",
        "cudaFuncSetSharedMemConfig",
        "cudaStreamDestroy",
        "cudaStreamSynchronize",
        "cudaStreamQuery",
        "cudaStreamWaitEvent",
        "cudaStreamAttachMemAsync",
        "cudaEventRecord",
        "cudaEventRecordWithFlags",
        "cudaEventSynchronize",
        "cudaEventQuery",
        "cudaEventDestroy",
        "cudaMemPrefetchAsync",
        "cudaMemAdvise",
        "cudaHostRegister",
        "cudaHostUnregister",
        "cudaProfilerStart",
        "cudaProfilerStop",
        "__cudaRegisterFatBinaryEnd",
        "__cudaUnregisterFatBinary",
    };
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("cudaGetLastError", get_last_error),
        NATIVE_FUNCTION("cudaPeekAtLastError", peek_at_last_error),
        NATIVE_FUNCTION("cudaGetErrorName", error_name),
        NATIVE_FUNCTION("cudaGetErrorString", error_text),
        NATIVE_FUNCTION("cudaDeviceGetAttribute", get_attribute),
        NATIVE_FUNCTION("cudaGetDevice", give_zero),
        NATIVE_FUNCTION("cudaChooseDevice", give_zero),
        NATIVE_FUNCTION("cudaDeviceCanAccessPeer", give_zero),
        NATIVE_FUNCTION("cudaGetDeviceCount", give_one),
        NATIVE_FUNCTION("cudaSetDevice", set_device),
        NATIVE_FUNCTION("cudaDeviceGetStreamPriorityRange", get_priority_range),
        NATIVE_FUNCTION("cudaStreamCreate", create_handle),
        NATIVE_FUNCTION("cudaStreamCreateWithFlags", create_handle),
        NATIVE_FUNCTION("cudaStreamCreateWithPriority", create_handle),
        NATIVE_FUNCTION("cudaEventCreate", create_handle),
        NATIVE_FUNCTION("cudaEventCreateWithFlags", create_handle),
        NATIVE_FUNCTION("cudaEventElapsedTime", elapsed_time),
        NATIVE_FUNCTION("cudaLaunchHostFunc", launch_host_function),
        NATIVE_FUNCTION("cudaStreamAddCallback", add_callback),
    };
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        VEC_PUSH(arena, *functions, (NativeFunction)NATIVE_FUNCTION(without_effect[i], succeed));
    for (size_t i = 0; i < COUNT_OF(table); i++)
        VEC_PUSH(arena, *functions, table[i]);
}

/* What the stand-in runtime says about an NVIDIA device, and what the driver gives its kernels. */
#include "verifier/nvidia/nvidia.h"

#include "core/target/target.h"

#include <stdlib.h>
#include <string.h>

RuntimeDevice cuda_describe_device(const char *architecture)
{
    const Target *target = target_find(architecture);
    const int version = (int)strtol(architecture + strlen("sm_"), NULL, 10);
    return (RuntimeDevice){
        .prefix = "cuda",
        .out_of_memory_name = "ErrorMemoryAllocation",
        .version = version,
        .wave_lanes = WARP_LANES,
        .default_shared_bytes = target->static_shared_limit,
        .most_shared_bytes = target->shared_per_sm - target->shared_reserved_per_block,
        .threads_per_sm = target->threads_per_sm,
        .blocks_per_sm = target->blocks_per_sm,
        .largest_grid = {INT32_MAX, 65535, 65535},
        .largest_block = {1024, 1024, 64},
    };
}

static RuntimeError get_attribute(int *value, int attribute, int device)
{
    const RuntimeDevice limits = runtime_device;
    const int shared = limits.most_shared_bytes, reserved = limits.version >= 80 ? 1024 : 0;
    /* By cudaDeviceAttr's values. A feature that is not listed is absent. */
    const int values[] = {
        [1] = MAX_THREADS,
        [2] = 1024,
        [3] = 1024,
        [4] = 64,
        [5] = INT32_MAX,
        [6] = 65535,
        [7] = 65535,
        [8] = limits.default_shared_bytes,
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
        return runtime_fail(RUNTIME_INVALID_DEVICE);
    *value = attribute >= 0 && (size_t)attribute < COUNT_OF(values) ? values[attribute] : 0;
    return RUNTIME_SUCCESS;
}

void cuda_add_attribute_api(Arena *arena, NativeFunctions *functions)
{
    VEC_PUSH(arena, *functions, (NativeFunction)NATIVE_FUNCTION("cudaDeviceGetAttribute", get_attribute));
}

static int device_vprintf(const char *format, const char *arguments)
{
    Arena arena = {0};
    grid_print(device_format(&arena, format, arguments, sizeof(int)));
    arena_release(&arena);
    return 0;
}

/* libdevice asks whether to flush denormals or to be less precise. */
static int reflect(void)
{
    return 0;
}

void cuda_add_device_library(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("vprintf", device_vprintf), NATIVE_FUNCTION("__assertfail", device_assert_failed),
        NATIVE_FUNCTION("malloc", device_malloc),   NATIVE_FUNCTION("free", device_free),
        NATIVE_FUNCTION("__nvvm_reflect", reflect),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}

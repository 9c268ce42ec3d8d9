/* The CUDA runtime's registration and launch calls, as clang's host code makes them. */
#include "verifier/nvidia/nvidia.h"

#include "support/text.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct {
    const void *host_address;
    DeviceKernel *kernel;
    DeviceObject *variable;
} Registration;

typedef struct {
    Dim3 grid, block;
    uint64_t shared_bytes;
    void *stream;
} Configuration;

/* A launch's arguments may themselves launch kernels, so configurations nest. */
enum { MAX_NESTED_LAUNCHES = 32 };

static VEC(Registration) registrations;
static _Thread_local Configuration configurations[MAX_NESTED_LAUNCHES];
static _Thread_local size_t configuration_count;

typedef struct {
    int magic, version;
    const char *binary;
} BinaryWrapper;

static const DeviceUnit *register_binary(const BinaryWrapper *wrapper)
{
    return &cuda_context->units.items[strtoul(wrapper->binary, NULL, 10)];
}

static int register_function(const DeviceUnit *unit, const void *host_address, const char *symbol)
{
    VEC_FOR (kernel, unit->kernels)
        if (string_equal(kernel->symbol, symbol))
            VEC_PUSH(&machine_arena, registrations, (Registration){host_address, kernel, NULL});
    return 0;
}

static void register_variable(const DeviceUnit *unit, const void *host_address, const char *symbol)
{
    VEC_FOR (variable, unit->variables)
        if (string_equal(variable.symbol, symbol))
            VEC_PUSH(&machine_arena, registrations, (Registration){host_address, NULL, variable.object});
}

static Registration find_registration(const void *host_address)
{
    VEC_FOR (registration, registrations)
        if (registration.host_address == host_address)
            return registration;
    return (Registration){0};
}

DeviceObject *cuda_find_symbol(const void *host_address)
{
    return find_registration(host_address).variable;
}

static unsigned push_configuration(Dim3 grid, Dim3 block, uint64_t shared_bytes, void *stream)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        machine_give_up("launches are nested more than %d deep", MAX_NESTED_LAUNCHES);
    configurations[configuration_count++] = (Configuration){grid, block, shared_bytes, stream};
    return 0;
}

static CudaError pop_configuration(Dim3 *grid, Dim3 *block, uint64_t *shared_bytes, void **stream)
{
    const Configuration top = configuration_count ? configurations[--configuration_count] : (Configuration){0};
    *grid = top.grid;
    *block = top.block;
    *shared_bytes = top.shared_bytes;
    *stream = top.stream;
    return CUDA_SUCCESS;
}

static uint64_t dynamic_shared_limit(const DeviceKernel *kernel)
{
    if (kernel->dynamic_shared_allowance)
        return kernel->dynamic_shared_allowance;
    const uint64_t used = kernel->static_shared_bytes;
    return used < CUDA_DEFAULT_SHARED_BYTES ? CUDA_DEFAULT_SHARED_BYTES - used : 0;
}

static uint32_t thread_limit(const DeviceKernel *kernel)
{
    return kernel->max_threads && kernel->max_threads < MAX_THREADS ? kernel->max_threads : MAX_THREADS;
}

static const char *find_rejection(Arena *arena, const GridLaunch *launch)
{
    const DeviceKernel *kernel = launch->kernel;
    const Dim3 grid = launch->grid, block = launch->block;
    if (dim3_volume(grid) == 0 || grid.x > INT32_MAX || grid.y > 65535 || grid.z > 65535)
        return "its grid is empty or too large";
    if (dim3_volume(block) == 0 || block.x > 1024 || block.y > 1024 || block.z > 64 ||
        dim3_volume(block) > thread_limit(kernel))
        return "its block is empty or too large";
    if (kernel->static_shared_bytes > CUDA_DEFAULT_SHARED_BYTES)
        return string_format(arena, "it has %" PRIu64 " bytes of static shared memory, and the limit is %d",
                             kernel->static_shared_bytes, CUDA_DEFAULT_SHARED_BYTES);
    if (launch->dynamic_shared_bytes > dynamic_shared_limit(kernel))
        return string_format(arena, "it asks for %" PRIu64 " bytes of dynamic shared memory, and the limit is %" PRIu64,
                             launch->dynamic_shared_bytes, dynamic_shared_limit(kernel));
    return NULL;
}

static CudaError launch_kernel(const void *function, Dim3 grid, Dim3 block, void **arguments, uint64_t shared_bytes)
{
    const GridLaunch launch = {find_registration(function).kernel, grid, block, shared_bytes, arguments};
    if (!launch.kernel)
        machine_give_up("the program launches a kernel that none of the given files defines");
    Arena arena = {0};
    const char *rejection = find_rejection(&arena, &launch);
    const bool rejected = rejection != NULL;
    cuda_lock();
    cuda_context->launch(&launch, rejection);
    cuda_unlock();
    arena_release(&arena);
    return rejected ? cuda_fail(CUDA_INVALID_CONFIGURATION) : CUDA_SUCCESS;
}

static CudaError set_function_attribute(const void *function, int attribute, int value)
{
    enum { MAX_DYNAMIC_SHARED_MEMORY_SIZE = 8 };
    DeviceKernel *kernel = find_registration(function).kernel;
    if (!kernel)
        return cuda_fail(CUDA_INVALID_DEVICE_FUNCTION);
    if (attribute != MAX_DYNAMIC_SHARED_MEMORY_SIZE)
        return CUDA_SUCCESS;
    if (value < 0 || (uint64_t)value + kernel->static_shared_bytes > (uint64_t)cuda_limits().shared_kib_per_block << 10)
        return cuda_fail(CUDA_INVALID_VALUE);
    kernel->dynamic_shared_allowance = (uint64_t)value;
    return CUDA_SUCCESS;
}

static CudaError get_kernel_limits(const void *function, uint64_t *static_shared, int *dynamic_shared, int *threads)
{
    const DeviceKernel *kernel = find_registration(function).kernel;
    if (!kernel)
        return cuda_fail(CUDA_INVALID_DEVICE_FUNCTION);
    *static_shared = kernel->static_shared_bytes;
    *dynamic_shared = (int)dynamic_shared_limit(kernel);
    *threads = (int)thread_limit(kernel);
    return CUDA_SUCCESS;
}

/* Counts threads alone: if shared memory counted, a rewrite could change the size of a grid that is derived from it. */
static CudaError get_resident_blocks(int *blocks, const void *function, int threads)
{
    const CudaLimits limits = cuda_limits();
    if (!find_registration(function).kernel || threads <= 0)
        return cuda_fail(CUDA_INVALID_VALUE);
    *blocks =
        limits.threads_per_sm / threads < limits.blocks_per_sm ? limits.threads_per_sm / threads : limits.blocks_per_sm;
    return CUDA_SUCCESS;
}

void cuda_add_launch_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("__cudaRegisterFatBinary", register_binary),
        NATIVE_FUNCTION("__cudaRegisterFunction", register_function),
        NATIVE_FUNCTION("__cudaRegisterVar", register_variable),
        NATIVE_FUNCTION("__cudaPushCallConfiguration", push_configuration),
        NATIVE_FUNCTION("__cudaPopCallConfiguration", pop_configuration),
        NATIVE_FUNCTION("cudaLaunchKernel", launch_kernel),
        NATIVE_FUNCTION("cudaFuncSetAttribute", set_function_attribute),
        NATIVE_FUNCTION("cudaOccupancyMaxActiveBlocksPerMultiprocessor", get_resident_blocks),
        NATIVE_FUNCTION("cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags", get_resident_blocks),
        NATIVE_FUNCTION("__copylift_kernel_limits", get_kernel_limits),
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        VEC_PUSH(arena, *functions, table[i]);
}

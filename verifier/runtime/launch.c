/* The runtime's registration and launch calls, as clang's host code makes them. */
#include "verifier/runtime/runtime.h"

#include "core/support/text.h"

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
    return &runtime_context->units.items[strtoul(wrapper->binary, NULL, 10)];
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

/* HIP reaches a __managed__ variable through a pointer on each side. */
static void register_managed_variable(const DeviceUnit *unit, uint64_t *host_pointer, const void *unused,
                                      const char *symbol)
{
    (void)unused;
    const char *storage = string_format(&machine_arena, "%s.managed", symbol);
    VEC_FOR (variable, unit->variables)
        if (string_equal(variable.symbol, storage))
            *host_pointer = variable.object->base;
    VEC_FOR (variable, unit->variables)
        if (string_equal(variable.symbol, symbol))
            *(uint64_t *)address_to_pointer(variable.object->base) = *host_pointer;
}

static Registration find_registration(const void *host_address)
{
    VEC_FOR (registration, registrations)
        if (registration.host_address == host_address)
            return registration;
    return (Registration){0};
}

DeviceObject *runtime_find_symbol(const void *host_address)
{
    return find_registration(host_address).variable;
}

const void *runtime_host_address(const DeviceKernel *kernel)
{
    VEC_FOR (registration, registrations)
        if (registration.kernel == kernel)
            return registration.host_address;
    return NULL;
}

static unsigned push_configuration(Dim3 grid, Dim3 block, uint64_t shared_bytes, void *stream)
{
    if (configuration_count == MAX_NESTED_LAUNCHES)
        machine_give_up("launches are nested more than %d deep", MAX_NESTED_LAUNCHES);
    configurations[configuration_count++] = (Configuration){grid, block, shared_bytes, stream};
    return 0;
}

static RuntimeError pop_configuration(Dim3 *grid, Dim3 *block, uint64_t *shared_bytes, void **stream)
{
    const Configuration top = configuration_count ? configurations[--configuration_count] : (Configuration){0};
    *grid = top.grid;
    *block = top.block;
    *shared_bytes = top.shared_bytes;
    *stream = top.stream;
    return RUNTIME_SUCCESS;
}

static uint64_t dynamic_shared_limit(const DeviceKernel *kernel)
{
    if (kernel->dynamic_shared_allowance >= 0)
        return (uint64_t)kernel->dynamic_shared_allowance;
    const uint64_t used = kernel->static_shared_bytes, limit = (uint64_t)runtime_device.default_shared_bytes;
    return used < limit ? limit - used : 0;
}

static uint32_t thread_limit(const DeviceKernel *kernel)
{
    return kernel->max_threads && kernel->max_threads < MAX_THREADS ? kernel->max_threads : MAX_THREADS;
}

static bool fits(Dim3 shape, Dim3 largest)
{
    return dim3_volume(shape) && shape.x <= largest.x && shape.y <= largest.y && shape.z <= largest.z;
}

const char *runtime_find_rejection(Arena *arena, const GridLaunch *launch)
{
    const DeviceKernel *kernel = launch->kernel;
    if (!fits(launch->grid, runtime_device.largest_grid))
        return "its grid is empty or too large";
    if (!fits(launch->block, runtime_device.largest_block) || dim3_volume(launch->block) > thread_limit(kernel))
        return "its block is empty or too large";
    if (kernel->static_shared_bytes > (uint64_t)runtime_device.default_shared_bytes)
        return string_format(arena, "it has %" PRIu64 " bytes of static shared memory, and the limit is %d",
                             kernel->static_shared_bytes, runtime_device.default_shared_bytes);
    if (launch->dynamic_shared_bytes > dynamic_shared_limit(kernel))
        return string_format(arena, "it asks for %" PRIu64 " bytes of dynamic shared memory, and the limit is %" PRIu64,
                             launch->dynamic_shared_bytes, dynamic_shared_limit(kernel));
    return NULL;
}

static RuntimeError launch_kernel(const void *function, Dim3 grid, Dim3 block, void **arguments, uint64_t shared_bytes)
{
    const GridLaunch launch = {find_registration(function).kernel, grid, block, shared_bytes, arguments};
    if (!launch.kernel)
        machine_give_up("the program launches a kernel that none of the given files defines");
    Arena arena = {0};
    const char *rejection = runtime_find_rejection(&arena, &launch);
    const bool rejected = rejection != NULL;
    runtime_lock();
    runtime_context->launch(&launch, rejection);
    runtime_unlock();
    arena_release(&arena);
    return rejected ? runtime_fail(RUNTIME_INVALID_CONFIGURATION) : RUNTIME_SUCCESS;
}

static RuntimeError set_function_attribute(const void *function, int attribute, int value)
{
    enum { MAX_DYNAMIC_SHARED_MEMORY_SIZE = 8 };
    DeviceKernel *kernel = find_registration(function).kernel;
    if (!kernel)
        return runtime_fail(RUNTIME_INVALID_DEVICE_FUNCTION);
    if (attribute != MAX_DYNAMIC_SHARED_MEMORY_SIZE)
        return RUNTIME_SUCCESS;
    if (value < 0 || (uint64_t)value + kernel->static_shared_bytes > (uint64_t)runtime_device.most_shared_bytes)
        return runtime_fail(RUNTIME_INVALID_VALUE);
    kernel->dynamic_shared_allowance = value;
    return RUNTIME_SUCCESS;
}

static RuntimeError get_kernel_limits(const void *function, uint64_t *static_shared, int *dynamic_shared, int *threads)
{
    const DeviceKernel *kernel = find_registration(function).kernel;
    if (!kernel)
        return runtime_fail(RUNTIME_INVALID_DEVICE_FUNCTION);
    *static_shared = kernel->static_shared_bytes;
    *dynamic_shared = (int)dynamic_shared_limit(kernel);
    *threads = (int)thread_limit(kernel);
    return RUNTIME_SUCCESS;
}

/* Counts threads alone: if shared memory counted, a rewrite could change the size of a grid that is derived from it. */
static RuntimeError get_resident_blocks(int *blocks, const void *function, int threads)
{
    const RuntimeDevice limits = runtime_device;
    if (!find_registration(function).kernel || threads <= 0)
        return runtime_fail(RUNTIME_INVALID_VALUE);
    *blocks =
        limits.threads_per_sm / threads < limits.blocks_per_sm ? limits.threads_per_sm / threads : limits.blocks_per_sm;
    return RUNTIME_SUCCESS;
}

void runtime_add_launch_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("__*RegisterFatBinary", register_binary),
        NATIVE_FUNCTION("__*RegisterFunction", register_function),
        NATIVE_FUNCTION("__*RegisterVar", register_variable),
        NATIVE_FUNCTION("__hipRegisterManagedVar", register_managed_variable),
        NATIVE_FUNCTION("__*PushCallConfiguration", push_configuration),
        NATIVE_FUNCTION("__*PopCallConfiguration", pop_configuration),
        NATIVE_FUNCTION("*LaunchKernel", launch_kernel),
        NATIVE_FUNCTION("*FuncSetAttribute", set_function_attribute),
        NATIVE_FUNCTION("*OccupancyMaxActiveBlocksPerMultiprocessor", get_resident_blocks),
        NATIVE_FUNCTION("*OccupancyMaxActiveBlocksPerMultiprocessorWithFlags", get_resident_blocks),
        NATIVE_FUNCTION("__copylift_kernel_limits", get_kernel_limits),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}

/* The runtime's memory calls. A pointer's own value says which side it is on, so directions are ignored, and the
 * asynchronous calls share the synchronous ones' code because their stream is the last argument. */
#include "verifier/runtime/runtime.h"

#include "core/support/text.h"

#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };
#define DEVICE_MEMORY_BYTES (UINT64_C(16) << 30)

static unsigned allocation_count;

static RuntimeError allocate(uint64_t *pointer, uint64_t size, ObjectKind kind)
{
    if (!pointer)
        return runtime_fail(RUNTIME_INVALID_VALUE);
    *pointer = 0;
    if (size == 0)
        return RUNTIME_SUCCESS;
    runtime_lock();
    const char *name = string_format(&machine_arena, "allocation %u", ++allocation_count);
    const DeviceObject *object =
        size <= DEVICE_MEMORY_BYTES ? space_allocate(kind, size, ALLOCATION_ALIGNMENT, name) : NULL;
    runtime_unlock();
    if (!object)
        return runtime_fail(RUNTIME_OUT_OF_MEMORY);
    *pointer = object->base;
    return RUNTIME_SUCCESS;
}

RuntimeError runtime_allocate(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_DEVICE);
}

static RuntimeError allocate_managed(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_MANAGED);
}

static RuntimeError allocate_pinned(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_PINNED);
}

static RuntimeError allocate_pitched(uint64_t *pointer, uint64_t *pitch, uint64_t width, uint64_t height)
{
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return runtime_allocate(pointer, *pitch * height);
}

RuntimeError runtime_free(uint64_t address)
{
    runtime_lock();
    DeviceObject *object = space_find(address);
    const bool valid = object && object->base == address && !object->freed && object->kind >= OBJECT_DEVICE &&
                       object->kind <= OBJECT_PINNED;
    if (valid) {
        allocation_count -= object->is_temporary;
        space_free(object);
    }
    runtime_unlock();
    return valid || !address ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_VALUE);
}

static RuntimeError get_device_pointer(uint64_t *device, uint64_t host)
{
    if (!space_find(host))
        machine_give_up("a device pointer to registered host memory is not modelled");
    *device = host;
    return RUNTIME_SUCCESS;
}

static RuntimeError get_memory_info(uint64_t *free_bytes, uint64_t *total_bytes)
{
    *free_bytes = *total_bytes = DEVICE_MEMORY_BYTES;
    return RUNTIME_SUCCESS;
}

/* cudaMemoryType's value for the address. */
static int memory_type(uint64_t address)
{
    const DeviceObject *object = space_find(address);
    if (!object || !space_holds(object, address, 1))
        return 0;
    return object->kind == OBJECT_PINNED ? 1 : object->kind == OBJECT_MANAGED ? 3 : 2;
}

bool runtime_may_use(uint64_t address, uint64_t size, bool writes)
{
    DeviceObject *object = space_find(address);
    if (!object)
        return address != 0;
    if (!space_holds(object, address, size))
        return false;
    if (writes)
        space_mark_changed(object, address, size);
    return true;
}

RuntimeError runtime_copy_rows(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch, uint64_t width,
                               uint64_t height)
{
    if (width == 0 || height == 0)
        return RUNTIME_SUCCESS;
    runtime_lock();
    const bool valid = width <= to_pitch && width <= from_pitch &&
                       runtime_may_use(from, (height - 1) * from_pitch + width, false) &&
                       runtime_may_use(to, (height - 1) * to_pitch + width, true);
    for (uint64_t row = 0; valid && row < height; row++)
        memmove(address_to_pointer(to + row * to_pitch), address_to_pointer(from + row * from_pitch), width);
    runtime_unlock();
    return valid ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_VALUE);
}

static RuntimeError copy(uint64_t to, uint64_t from, uint64_t size)
{
    return runtime_copy_rows(to, size, from, size, size, 1);
}

static RuntimeError fill_rows(uint64_t to, uint64_t pitch, int byte, uint64_t width, uint64_t height)
{
    if (width == 0 || height == 0)
        return RUNTIME_SUCCESS;
    runtime_lock();
    const bool valid = space_find(to) && runtime_may_use(to, (height - 1) * pitch + width, true);
    for (uint64_t row = 0; valid && row < height; row++)
        memset(address_to_pointer(to + row * pitch), byte, width);
    runtime_unlock();
    return valid ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_VALUE);
}

static RuntimeError fill(uint64_t to, int byte, uint64_t size)
{
    return fill_rows(to, size, byte, size, 1);
}

static RuntimeError copy_to_symbol(const void *symbol, uint64_t from, uint64_t size, uint64_t offset)
{
    const DeviceObject *object = runtime_find_symbol(symbol);
    return object ? copy(object->base + offset, from, size) : runtime_fail(RUNTIME_INVALID_SYMBOL);
}

static RuntimeError copy_from_symbol(uint64_t to, const void *symbol, uint64_t size, uint64_t offset)
{
    const DeviceObject *object = runtime_find_symbol(symbol);
    return object ? copy(to, object->base + offset, size) : runtime_fail(RUNTIME_INVALID_SYMBOL);
}

static RuntimeError get_symbol_address(uint64_t *address, const void *symbol)
{
    const DeviceObject *object = runtime_find_symbol(symbol);
    *address = object ? object->base : 0;
    return object ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_SYMBOL);
}

static RuntimeError get_symbol_size(uint64_t *size, const void *symbol)
{
    const DeviceObject *object = runtime_find_symbol(symbol);
    *size = object ? object->size : 0;
    return object ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_SYMBOL);
}

void runtime_add_memory_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        WITH_ASYNC("*Malloc", runtime_allocate),
        NATIVE_FUNCTION("*MallocManaged", allocate_managed),
        NATIVE_FUNCTION("*MallocHost", allocate_pinned),
        NATIVE_FUNCTION("*HostAlloc", allocate_pinned),
        NATIVE_FUNCTION("*MallocPitch", allocate_pitched),
        WITH_ASYNC("*Free", runtime_free),
        NATIVE_FUNCTION("*FreeHost", runtime_free),
        NATIVE_FUNCTION("*HostGetDevicePointer", get_device_pointer),
        NATIVE_FUNCTION("hipHostMalloc", allocate_pinned),
        NATIVE_FUNCTION("hipHostFree", runtime_free),
        WITH_ASYNC("hipMemcpyHtoD", copy),
        WITH_ASYNC("hipMemcpyDtoH", copy),
        WITH_ASYNC("hipMemcpyDtoD", copy),
        NATIVE_FUNCTION("hipMemcpyWithStream", copy),
        WITH_ASYNC("hipMemsetD8", fill),
        NATIVE_FUNCTION("*MemGetInfo", get_memory_info),
        WITH_ASYNC("*Memcpy", copy),
        WITH_ASYNC("*Memcpy2D", runtime_copy_rows),
        WITH_ASYNC("*Memset", fill),
        WITH_ASYNC("*Memset2D", fill_rows),
        WITH_ASYNC("*MemcpyToSymbol", copy_to_symbol),
        WITH_ASYNC("*MemcpyFromSymbol", copy_from_symbol),
        NATIVE_FUNCTION("*GetSymbolAddress", get_symbol_address),
        NATIVE_FUNCTION("*GetSymbolSize", get_symbol_size),
        NATIVE_FUNCTION("__copylift_memory_type", memory_type),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}

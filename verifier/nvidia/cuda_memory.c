/* The CUDA runtime's memory calls. A pointer's own value says which side it is on, so directions are ignored, and the
 * asynchronous calls share the synchronous ones' code because their stream is the last argument. */
#include "verifier/nvidia/nvidia.h"

#include "support/text.h"

#include <string.h>

enum { ALLOCATION_ALIGNMENT = 256, PITCH_ALIGNMENT = 512 };
#define DEVICE_MEMORY_BYTES (UINT64_C(16) << 30)

static CudaError allocate(uint64_t *pointer, uint64_t size, ObjectKind kind)
{
    static unsigned count;
    if (!pointer)
        return cuda_fail(CUDA_INVALID_VALUE);
    *pointer = 0;
    if (size == 0)
        return CUDA_SUCCESS;
    cuda_lock();
    const char *name = string_format(&machine_arena, "allocation %u", ++count);
    const DeviceObject *object =
        size <= DEVICE_MEMORY_BYTES ? space_allocate(kind, size, ALLOCATION_ALIGNMENT, name) : NULL;
    cuda_unlock();
    if (!object)
        return cuda_fail(CUDA_OUT_OF_MEMORY);
    *pointer = object->base;
    return CUDA_SUCCESS;
}

static CudaError allocate_device(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_DEVICE);
}

static CudaError allocate_managed(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_MANAGED);
}

static CudaError allocate_pinned(uint64_t *pointer, uint64_t size)
{
    return allocate(pointer, size, OBJECT_PINNED);
}

static CudaError allocate_pitched(uint64_t *pointer, uint64_t *pitch, uint64_t width, uint64_t height)
{
    *pitch = (width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    return allocate_device(pointer, *pitch * height);
}

static CudaError release(uint64_t address)
{
    cuda_lock();
    DeviceObject *object = space_find(address);
    const bool valid = object && object->base == address && !object->freed && object->kind >= OBJECT_DEVICE &&
                       object->kind <= OBJECT_PINNED;
    if (valid)
        space_free(object);
    cuda_unlock();
    return valid || !address ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_VALUE);
}

static CudaError get_device_pointer(uint64_t *device, uint64_t host)
{
    if (!space_find(host))
        machine_give_up("cudaHostGetDevicePointer is not modelled for memory from cudaHostRegister");
    *device = host;
    return CUDA_SUCCESS;
}

static CudaError get_memory_info(uint64_t *free_bytes, uint64_t *total_bytes)
{
    *free_bytes = *total_bytes = DEVICE_MEMORY_BYTES;
    return CUDA_SUCCESS;
}

/* cudaMemoryType's value for the address. */
static int memory_type(uint64_t address)
{
    const DeviceObject *object = space_find(address);
    if (!object || !space_holds(object, address, 1))
        return 0;
    return object->kind == OBJECT_PINNED ? 1 : object->kind == OBJECT_MANAGED ? 3 : 2;
}

static bool may_use(uint64_t address, uint64_t size, bool writes)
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

static CudaError copy_rows(uint64_t to, uint64_t to_pitch, uint64_t from, uint64_t from_pitch, uint64_t width,
                           uint64_t height)
{
    if (width == 0 || height == 0)
        return CUDA_SUCCESS;
    cuda_lock();
    const bool valid = width <= to_pitch && width <= from_pitch &&
                       may_use(from, (height - 1) * from_pitch + width, false) &&
                       may_use(to, (height - 1) * to_pitch + width, true);
    for (uint64_t row = 0; valid && row < height; row++)
        memmove(address_to_pointer(to + row * to_pitch), address_to_pointer(from + row * from_pitch), width);
    cuda_unlock();
    return valid ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_VALUE);
}

static CudaError copy(uint64_t to, uint64_t from, uint64_t size)
{
    return copy_rows(to, size, from, size, size, 1);
}

static CudaError fill_rows(uint64_t to, uint64_t pitch, int byte, uint64_t width, uint64_t height)
{
    if (width == 0 || height == 0)
        return CUDA_SUCCESS;
    cuda_lock();
    const bool valid = space_find(to) && may_use(to, (height - 1) * pitch + width, true);
    for (uint64_t row = 0; valid && row < height; row++)
        memset(address_to_pointer(to + row * pitch), byte, width);
    cuda_unlock();
    return valid ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_VALUE);
}

static CudaError fill(uint64_t to, int byte, uint64_t size)
{
    return fill_rows(to, size, byte, size, 1);
}

static CudaError copy_to_symbol(const void *symbol, uint64_t from, uint64_t size, uint64_t offset)
{
    const DeviceObject *object = cuda_find_symbol(symbol);
    return object ? copy(object->base + offset, from, size) : cuda_fail(CUDA_INVALID_SYMBOL);
}

static CudaError copy_from_symbol(uint64_t to, const void *symbol, uint64_t size, uint64_t offset)
{
    const DeviceObject *object = cuda_find_symbol(symbol);
    return object ? copy(to, object->base + offset, size) : cuda_fail(CUDA_INVALID_SYMBOL);
}

static CudaError get_symbol_address(uint64_t *address, const void *symbol)
{
    const DeviceObject *object = cuda_find_symbol(symbol);
    *address = object ? object->base : 0;
    return object ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_SYMBOL);
}

static CudaError get_symbol_size(uint64_t *size, const void *symbol)
{
    const DeviceObject *object = cuda_find_symbol(symbol);
    *size = object ? object->size : 0;
    return object ? CUDA_SUCCESS : cuda_fail(CUDA_INVALID_SYMBOL);
}

#define WITH_ASYNC(name, function) NATIVE_FUNCTION(name, function), NATIVE_FUNCTION(name "Async", function)

void cuda_add_memory_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        WITH_ASYNC("cudaMalloc", allocate_device),
        NATIVE_FUNCTION("cudaMallocManaged", allocate_managed),
        NATIVE_FUNCTION("cudaMallocHost", allocate_pinned),
        NATIVE_FUNCTION("cudaHostAlloc", allocate_pinned),
        NATIVE_FUNCTION("cudaMallocPitch", allocate_pitched),
        WITH_ASYNC("cudaFree", release),
        NATIVE_FUNCTION("cudaFreeHost", release),
        NATIVE_FUNCTION("cudaHostGetDevicePointer", get_device_pointer),
        NATIVE_FUNCTION("cudaMemGetInfo", get_memory_info),
        WITH_ASYNC("cudaMemcpy", copy),
        WITH_ASYNC("cudaMemcpy2D", copy_rows),
        WITH_ASYNC("cudaMemset", fill),
        WITH_ASYNC("cudaMemset2D", fill_rows),
        WITH_ASYNC("cudaMemcpyToSymbol", copy_to_symbol),
        WITH_ASYNC("cudaMemcpyFromSymbol", copy_from_symbol),
        NATIVE_FUNCTION("cudaGetSymbolAddress", get_symbol_address),
        NATIVE_FUNCTION("cudaGetSymbolSize", get_symbol_size),
        NATIVE_FUNCTION("__copylift_memory_type", memory_type),
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        VEC_PUSH(arena, *functions, table[i]);
}

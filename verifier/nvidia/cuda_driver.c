/* The functions of the CUDA driver that are modelled, and the runtime's ways of finding them. cuTensorMapEncodeTiled
 * refuses all that cuda.h rules out, even where a real driver may be more lenient. */
#include "verifier/nvidia/nvidia.h"

#include "core/support/text.h"
#include "verifier/machine/bulk.h"
#include "verifier/nvidia/tensor_map.h"

#include <string.h>

/* Values of CUresult and of the encoder's enumerations, which are part of the driver's ABI. */
typedef enum { DRIVER_SUCCESS = 0, DRIVER_INVALID_VALUE = 1, DRIVER_NOT_SUPPORTED = 801 } DriverResult;
enum { LAST_PLAIN_SWIZZLE = 3, LAST_L2_PROMOTION = 3 };

enum { MAX_BOX = 256, MAX_STEP = 8, EXTENT_BITS = 32, STRIDE_BITS = 40, FIRST_VERSION_WITH_TMA = 90 };

static const char encoder_name[] = "cuTensorMapEncodeTiled";

/* By CUtensorMapDataType. The types after these are flushed, rounded or packed as they are copied. */
static const uint8_t element_sizes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2};

static bool stride_is_valid(const TensorMap *map, unsigned dimension)
{
    const uint64_t stride = map->strides[dimension];
    return stride % BULK_UNIT_BYTES == 0 && stride >> STRIDE_BITS == 0 &&
           stride / map->extents[dimension - 1] >= map->strides[dimension - 1];
}

static bool set_dimensions(TensorMap *map, const uint64_t *extents, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *steps)
{
    for (unsigned i = 0; i < map->rank; i++) {
        if ((extents[i] - 1) >> EXTENT_BITS || box[i] - 1 >= MAX_BOX || steps[i] - 1 >= MAX_STEP)
            return false;
        map->extents[i] = extents[i];
        map->steps[i] = i ? (uint8_t)steps[i] : 1;
        map->box[i] = (uint16_t)((box[i] + map->steps[i] - 1) / map->steps[i]);
        if (i == 0)
            continue;
        map->strides[i] = strides[i - 1];
        if (!stride_is_valid(map, i))
            return false;
    }
    return true;
}

static DriverResult encode_tiled(void *encoded, unsigned type, uint32_t rank, uint64_t base, const uint64_t *extents,
                                 const uint64_t *strides, const uint32_t *box, const uint32_t *steps,
                                 unsigned interleave, unsigned swizzle, unsigned promotion, unsigned nan_fill)
{
    if (runtime_device.version < FIRST_VERSION_WITH_TMA)
        return DRIVER_NOT_SUPPORTED;
    if (type >= COUNT_OF(element_sizes) || interleave || swizzle > LAST_PLAIN_SWIZZLE || nan_fill)
        machine_give_up("tensor maps that convert, interleave, swizzle in atoms or fill with NaN are not modelled");
    if (!encoded || (uintptr_t)encoded % TENSOR_MAP_ALIGNMENT || rank - 1 >= TENSOR_MAX_RANK || !base ||
        base % BULK_UNIT_BYTES || !extents || (rank > 1 && !strides) || !box || !steps || promotion > LAST_L2_PROMOTION)
        return DRIVER_INVALID_VALUE;

    TensorMap map;
    memset(&map, 0, sizeof map); /* padding too: a map in device memory is compared byte for byte */
    map.mark = TENSOR_MAP_MARK;
    map.base = base;
    map.rank = (uint8_t)rank;
    map.strides[0] = element_sizes[type];
    map.swizzle_bytes = swizzle ? (uint8_t)(BULK_UNIT_BYTES << swizzle) : 0;
    if (!set_dimensions(&map, extents, strides, box, steps))
        return DRIVER_INVALID_VALUE;
    const uint64_t row_bytes = map.box[0] * map.strides[0];
    if (row_bytes % BULK_UNIT_BYTES || (swizzle && row_bytes > map.swizzle_bytes))
        return DRIVER_INVALID_VALUE;
    if (row_bytes < map.swizzle_bytes)
        machine_give_up("a box that is narrower than its swizzle is not modelled");
    memset(encoded, 0, TENSOR_MAP_BYTES);
    memcpy(encoded, &map, sizeof map);
    return DRIVER_SUCCESS;
}

/* cuPointerGetAttribute, for the start and the size of an allocation. */
static DriverResult get_pointer_attribute(uint64_t *value, int attribute, uint64_t address)
{
    enum { RANGE_START = 11, RANGE_SIZE = 12 };
    if (attribute != RANGE_START && attribute != RANGE_SIZE)
        machine_give_up("attribute %d of cuPointerGetAttribute is not modelled", attribute);
    const DeviceObject *object = space_find(address);
    if (!value || !object || !space_holds(object, address, 1))
        return DRIVER_INVALID_VALUE;
    *value = attribute == RANGE_START ? object->base : object->size;
    return DRIVER_SUCCESS;
}

static RuntimeError get_entry_point(const char *symbol, void (**function)(void), uint64_t flags, int *status)
{
    (void)flags;
    if (!symbol || !function)
        return runtime_fail(RUNTIME_INVALID_VALUE);
    const bool is_encoder = string_equal(symbol, encoder_name);
    if (!is_encoder && !string_equal(symbol, "cuPointerGetAttribute"))
        machine_give_up("the program asks the driver for %s, which is not modelled", symbol);
    *function = is_encoder ? (void (*)(void))encode_tiled : (void (*)(void))get_pointer_attribute;
    if (status)
        *status = 0;
    return RUNTIME_SUCCESS;
}

static RuntimeError get_entry_point_by_version(const char *symbol, void (**function)(void), unsigned version,
                                               uint64_t flags, int *status)
{
    enum { FIRST_VERSION_WITH_ENCODER = 12000, VERSION_NOT_SUFFICIENT = 2 };
    const RuntimeError error = get_entry_point(symbol, function, flags, status);
    if (error == RUNTIME_SUCCESS && version < FIRST_VERSION_WITH_ENCODER && string_equal(symbol, encoder_name)) {
        *function = NULL;
        if (status)
            *status = VERSION_NOT_SUFFICIENT;
    }
    return error;
}

void cuda_add_driver_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION(encoder_name, encode_tiled),
        NATIVE_FUNCTION("cudaGetDriverEntryPoint", get_entry_point),
        NATIVE_FUNCTION("cudaGetDriverEntryPointByVersion", get_entry_point_by_version),
    };
    for (size_t i = 0; i < COUNT_OF(table); i++)
        VEC_PUSH(arena, *functions, table[i]);
}

/* Texture objects, the arrays behind them, and PTX's tex (9.7.10). An array is a dense allocation, and a fetch is an
 * ordinary checked read of it. The structs are the start of the runtime's, whose layout is part of its ABI. */
#include "verifier/nvidia/nvidia.h"

#include "verifier/machine/checked.h"
#include "verifier/machine/faults.h"
#include "verifier/nvidia/ptx.h"

#include <math.h>
#include <string.h>

enum { CHANNELS = 4, MAX_RANK = 3, FIRST_HANDLE = 0x7E0001 };
typedef enum { FORMAT_SIGNED, FORMAT_UNSIGNED, FORMAT_FLOAT } FormatKind;
typedef enum { RESOURCE_ARRAY, RESOURCE_MIPMAPPED_ARRAY, RESOURCE_LINEAR, RESOURCE_PITCHED } ResourceKind;
typedef enum { ADDRESS_WRAP, ADDRESS_CLAMP, ADDRESS_MIRROR, ADDRESS_BORDER } AddressMode;

typedef struct {
    int bits[CHANNELS];
    FormatKind kind;
} Format;

typedef struct {
    uint64_t width, height, depth;
} Extent;

typedef struct {
    uint64_t base, pitch;
    Extent extent; /* in elements; a dimension that it lacks is 1 */
    Format format;
} Array;

typedef struct {
    ResourceKind kind;
    uint64_t source; /* an Array, or device memory */
    Format format;
    uint64_t width, height, pitch; /* linear memory has only a width, in bytes */
} Resource;

typedef struct {
    AddressMode address_modes[MAX_RANK];
    int filters, reads_normalised, is_srgb;
    float border[CHANNELS];
    int has_normalised_coordinates;
} Sampler;

typedef struct {
    Array array;
    Sampler sampler;
} Texture;

static VEC(Texture) textures;

static uint64_t element_bytes(const Format *format)
{
    return (uint64_t)(format->bits[0] + format->bits[1] + format->bits[2] + format->bits[3]) / 8;
}

/* ---- Arrays ---- */

static Format create_format(int x, int y, int z, int w, FormatKind kind)
{
    return (Format){{x, y, z, w}, kind};
}

static RuntimeError allocate_3d_array(Array **result, const Format *format, Extent extent)
{
    runtime_lock();
    Array *array = *result = ARENA_NEW(&machine_arena, Array);
    runtime_unlock();
    *array = (Array){.pitch = extent.width * element_bytes(format),
                     .extent = {extent.width, extent.height ? extent.height : 1, extent.depth ? extent.depth : 1},
                     .format = *format};
    return runtime_allocate(&array->base, array->pitch * array->extent.height * array->extent.depth);
}

static RuntimeError allocate_array(Array **result, const Format *format, uint64_t width, uint64_t height)
{
    return allocate_3d_array(result, format, (Extent){width, height, 0});
}

static RuntimeError free_array(const Array *array)
{
    return runtime_free(array ? array->base : 0);
}

static RuntimeError copy_rows_to_array(const Array *array, uint64_t x, uint64_t y, uint64_t from, uint64_t pitch,
                                       uint64_t width, uint64_t height)
{
    return runtime_copy_rows(array->base + y * array->pitch + x, array->pitch, from, pitch, width, height);
}

static RuntimeError copy_rows_from_array(uint64_t to, uint64_t pitch, const Array *array, uint64_t x, uint64_t y,
                                         uint64_t width, uint64_t height)
{
    return runtime_copy_rows(to, pitch, array->base + y * array->pitch + x, array->pitch, width, height);
}

static RuntimeError copy_to_array(const Array *array, uint64_t x, uint64_t y, uint64_t from, uint64_t size)
{
    return runtime_copy_rows(array->base + y * array->pitch + x, size, from, size, size, 1);
}

typedef struct {
    uint64_t base, pitch, width, height;
} PitchedPointer;

typedef struct {
    const Array *array; /* NULL if the pointer is meant */
    uint64_t x, y, z;
    PitchedPointer pointer;
} CopyEnd;

typedef struct {
    CopyEnd from, to;
    Extent extent;
} Copy3D;

static RuntimeError allocate_3d(PitchedPointer *pointer, Extent extent)
{
    enum { PITCH_ALIGNMENT = 512 };
    const uint64_t pitch = (extent.width + PITCH_ALIGNMENT - 1) / PITCH_ALIGNMENT * PITCH_ALIGNMENT;
    *pointer = (PitchedPointer){0, pitch, extent.width, extent.height};
    return runtime_allocate(&pointer->base, pitch * extent.height * extent.depth);
}

static PitchedPointer locate_slice(const CopyEnd *end, uint64_t slice)
{
    const Array *array = end->array;
    PitchedPointer at = array ? (PitchedPointer){array->base, array->pitch, 0, array->extent.height} : end->pointer;
    at.base +=
        ((end->z + slice) * at.height + end->y) * at.pitch + end->x * (array ? element_bytes(&array->format) : 1);
    return at;
}

static RuntimeError copy_3d(const Copy3D *copy)
{
    const Array *array = copy->to.array ? copy->to.array : copy->from.array;
    const uint64_t width = copy->extent.width * (array ? element_bytes(&array->format) : 1);
    RuntimeError error = RUNTIME_SUCCESS;
    for (uint64_t slice = 0; !error && slice < copy->extent.depth; slice++) {
        const PitchedPointer to = locate_slice(&copy->to, slice), from = locate_slice(&copy->from, slice);
        error = runtime_copy_rows(to.base, to.pitch, from.base, from.pitch, width, copy->extent.height);
    }
    return error;
}

/* ---- Texture objects ---- */

static RuntimeError create_texture(uint64_t *handle, const Resource *resource, const Sampler *sampler, const void *view)
{
    Texture texture = {{resource->source, resource->pitch, {resource->width, resource->height, 1}, resource->format},
                       *sampler};
    if (resource->kind == RESOURCE_ARRAY)
        texture.array = *(const Array *)address_to_pointer(resource->source);
    const Format *format = &texture.array.format;
    if (view || resource->kind == RESOURCE_MIPMAPPED_ARRAY || sampler->is_srgb || format->kind > FORMAT_FLOAT)
        machine_give_up("textures with views, mipmaps, sRGB or packed formats are not modelled");
    if (!space_find(texture.array.base) || !element_bytes(format) || format->bits[0] > 32)
        return runtime_fail(RUNTIME_INVALID_VALUE);
    if (resource->kind == RESOURCE_LINEAR) {
        texture.array.extent = (Extent){resource->width / element_bytes(format), 1, 1};
        texture.sampler = (Sampler){.address_modes = {ADDRESS_BORDER}, .reads_normalised = sampler->reads_normalised};
    }
    runtime_lock();
    *handle = FIRST_HANDLE + textures.count;
    VEC_PUSH(&machine_arena, textures, texture);
    runtime_unlock();
    return RUNTIME_SUCCESS;
}

static RuntimeError destroy_texture(uint64_t handle)
{
    return !handle || handle - FIRST_HANDLE < textures.count ? RUNTIME_SUCCESS : runtime_fail(RUNTIME_INVALID_VALUE);
}

void cuda_add_texture_api(Arena *arena, NativeFunctions *functions)
{
    static const NativeFunction table[] = {
        NATIVE_FUNCTION("cudaCreateChannelDesc", create_format),
        NATIVE_FUNCTION("cudaMallocArray", allocate_array),
        NATIVE_FUNCTION("cudaMalloc3DArray", allocate_3d_array),
        NATIVE_FUNCTION("cudaMalloc3D", allocate_3d),
        NATIVE_FUNCTION("cudaFreeArray", free_array),
        WITH_ASYNC("cudaMemcpyToArray", copy_to_array),
        WITH_ASYNC("cudaMemcpy2DToArray", copy_rows_to_array),
        WITH_ASYNC("cudaMemcpy2DFromArray", copy_rows_from_array),
        WITH_ASYNC("cudaMemcpy3D", copy_3d),
        NATIVE_FUNCTION("cudaCreateTextureObject", create_texture),
        NATIVE_FUNCTION("cudaDestroyTextureObject", destroy_texture),
    };
    runtime_add_functions(arena, table, COUNT_OF(table), functions);
}

/* ---- Fetches ---- */

/* Negative for the border. Only normalised coordinates wrap or mirror. */
static int64_t apply_address_mode(const Sampler *sampler, unsigned dimension, int64_t index, int64_t size)
{
    const AddressMode mode = sampler->address_modes[dimension];
    if (index >= 0 && index < size)
        return index;
    if (mode == ADDRESS_BORDER || size == 0)
        return -1;
    if (mode == ADDRESS_CLAMP || !sampler->has_normalised_coordinates)
        return index < 0 ? 0 : size - 1;
    const int64_t phase = (index % (2 * size) + 2 * size) % (2 * size);
    return phase < size ? phase : mode == ADDRESS_WRAP ? phase - size : 2 * size - 1 - phase;
}

static void add_texel(const Texture *texture, const int64_t index[MAX_RANK], double weight, SiteId site, double *sums)
{
    const Array *array = &texture->array;
    const unsigned bits = (unsigned)array->format.bits[0];
    const NumberKind kinds[] = {NUMBER_SIGNED, NUMBER_UNSIGNED, NUMBER_FLOAT};
    const NumberType type = {kinds[array->format.kind], bits, 1};
    const uint64_t bytes = element_bytes(&array->format);
    const uint64_t row = (uint64_t)index[2] * array->extent.height + (uint64_t)index[1];
    const bool is_border = (index[0] | index[1] | index[2]) < 0;
    const char *texel =
        is_border ? NULL : checked_load(array->base + row * array->pitch + (uint64_t)index[0] * bytes, bytes, 1, site);
    for (size_t channel = 0; channel < CHANNELS && array->format.bits[channel]; channel++) {
        uint64_t raw = 0;
        if (texel)
            memcpy(&raw, texel + channel * bits / 8, bits / 8);
        double value = number_is_float(type) ? number_unpack(raw, type) : (double)(int64_t)number_extend(raw, type);
        if (texture->sampler.reads_normalised && !number_is_float(type))
            value = fmax(value / (double)number_truncate(UINT64_MAX, bits - (type.kind == NUMBER_SIGNED)), -1);
        sums[channel] += weight * (texel ? value : texture->sampler.border[channel]);
    }
}

/* The programming guide's "Texture Fetching": a filter's weights have 8 bits. */
static void sample(const Texture *texture, const double position[MAX_RANK], unsigned filtered_rank, SiteId site,
                   double *sums)
{
    const Extent extent = texture->array.extent;
    const int64_t sizes[] = {(int64_t)extent.width, (int64_t)extent.height, (int64_t)extent.depth};
    for (unsigned corner = 0; corner < 1U << filtered_rank; corner++) {
        int64_t index[MAX_RANK];
        double weight = 1;
        for (unsigned i = 0; i < MAX_RANK; i++) {
            const double at = fmin(fmax(position[i] - (i < filtered_rank ? 0.5 : 0), -0x1p40), 0x1p40);
            const double fraction = i < filtered_rank ? round((at - floor(at)) * 256) / 256 : 0;
            index[i] = apply_address_mode(&texture->sampler, i, (int64_t)floor(at) + (corner >> i & 1), sizes[i]);
            weight *= corner >> i & 1 ? fraction : 1 - fraction;
        }
        if (weight != 0)
            add_texel(texture, index, weight, site, sums);
    }
}

static void run_fetch(const PtxInstruction *instruction, PtxFrame *frame)
{
    const PtxOperand *results = &instruction->operands[0], *source = &instruction->operands[1];
    const uint64_t number = ptx_read(instruction, frame, 1) - FIRST_HANDLE;
    if (number >= textures.count) {
        fault_report(FAULT_OUT_OF_BOUNDS, frame->site, NULL, "fetches from a texture object that was never created");
        threads_abort();
    }
    const Texture *texture = &textures.items[number];
    const Extent extent = texture->array.extent;
    const uint64_t sizes[] = {extent.width, extent.height, extent.depth};
    const unsigned rank = (unsigned)instruction->opcode->variant;
    const bool by_float = number_is_float(instruction->source_type);
    double position[MAX_RANK] = {0}, sums[CHANNELS] = {-0.0, -0.0, -0.0, -0.0};
    for (unsigned i = 0; i < rank && i < MAX_RANK && i + 1 < source->count; i++) {
        const uint64_t bits = ptx_read_value(&source->values[i + 1], frame);
        position[i] = by_float ? number_unpack(bits, instruction->source_type) : (int32_t)bits;
        position[i] *= by_float && texture->sampler.has_normalised_coordinates ? (double)sizes[i] : 1;
    }
    sample(texture, position, by_float && texture->sampler.filters ? rank : 0, frame->site, sums);
    for (unsigned i = 0; i < results->count && i < CHANNELS; i++)
        ptx_write_value(&results->values[i], frame,
                        number_is_float(instruction->type) ? number_pack(sums[i], instruction->type)
                                                           : (uint32_t)(int64_t)sums[i]);
}

static const PtxOpcode rows[] = {
    {"tex.1d", run_fetch, 1, 0, 0}, {"tex.2d", run_fetch, 2, 0, 0}, {"tex.3d", run_fetch, 3, 0, 0}};

const PtxOpcodes ptx_texture_opcodes = {rows, COUNT_OF(rows)};

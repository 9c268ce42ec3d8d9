// Descriptors (tensor maps), built on the host from a launch's own arguments and passed to the kernel by value.
#pragma once

namespace copylift
{

// A swizzled box has rows of 32, 64 or 128 bytes, whose 16-byte pieces trade places every 128 bytes.
enum tensor_use { for_loads, for_stores, for_swizzled_loads, for_swizzled_stores };

namespace detail
{

typedef decltype(&cuTensorMapEncodeTiled) encoder;

inline encoder find_encoder()
{
    return reinterpret_cast<encoder>(driver_function("cuTensorMapEncodeTiled"));
}

// False unless the copy engine would touch exactly the elements that the kernel's own addresses and guards do.
inline bool encode(CUtensorMap *map, const void *base, range offset, tensor_use use, const axis *axes,
                   const cuuint32_t *box, int rank, bool is_swizzled)
{
    constexpr double driver_bug_limit = 128 * 1024;
    cuuint64_t extents[5], strides[5];
    const cuuint32_t steps[5] = {1, 1, 1, 1, 1};
    const double element_bytes = axes[0].stride.lowest;
    double spanned = element_bytes;
    for (int index = 0; index < rank; index++) {
        const axis &current = axes[index];
        const double extent = current.is_bounded ? current.extent.lowest : current.starts.highest + box[index];
        // With one coordinate, the stride is never used.
        const double stride = index && extent == 1 ? 16 * rounded_down((spanned + 15) / 16) : current.stride.lowest;
        const bool may_be_negative = current.starts.lowest < 0 && (use == for_stores || !current.clips_below);
        const bool is_vague =
            current.stride.lowest != current.stride.highest || current.extent.lowest != current.extent.highest;
        // A row that overran its pitch would read zeros in place of the next row.
        if (may_be_negative || is_vague || extent < 1 || stride < spanned ||
            stride * extent > index_limit * element_bytes)
            return false;
        extents[index] = static_cast<cuuint64_t>(extent);
        strides[index] = static_cast<cuuint64_t>(stride);
        if (index && strides[index] % 16)
            return false;
        spanned = stride * extent;
    }
    const int generation = device_attribute(cudaDevAttrComputeCapabilityMajor);
    // A store clips at 16 bytes. From sm_100, small tensors can fault under some drivers.
    if (generation < 9 || (use == for_stores && extents[0] * strides[0] % 16) ||
        (generation > 9 && spanned < driver_bug_limit) || offset.lowest != offset.highest ||
        greater(offset.highest, -offset.lowest) + spanned > index_limit * element_bytes)
        return false;
    static const encoder encode_tiled = find_encoder();
    const size_t address = reinterpret_cast<size_t>(base) + static_cast<size_t>(static_cast<long long>(offset.lowest));
    const CUtensorMapDataType type = element_bytes == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                                     : element_bytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16
                                     : element_bytes == 4 ? CU_TENSOR_MAP_DATA_TYPE_UINT32
                                                          : CU_TENSOR_MAP_DATA_TYPE_UINT64;
    const double row_bytes = is_swizzled ? box[0] * element_bytes : 0;
    const CUtensorMapSwizzle swizzle = row_bytes == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
                                       : row_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
                                       : row_bytes == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                                         : CU_TENSOR_MAP_SWIZZLE_NONE;
    return encode_tiled && address % 16 == 0 &&
           encode_tiled(map, type, static_cast<cuuint32_t>(rank), reinterpret_cast<void *>(address), extents,
                        strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                        CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
}

} // namespace detail

// A tensor that is copied in boxes of this size, innermost dimension first. Pass it as a __grid_constant__.
template <int Inner, int... Outer> struct tensor_map {
    static constexpr int rank = 1 + sizeof...(Outer), inner = Inner, volume = detail::product(Inner, Outer...);
    static_assert(rank <= 5, "copylift: a tensor has at most 5 dimensions");

    CUtensorMap encoded;

    // The tensor starts `offset` bytes after `base`. The first axis's stride is the element's size.
    template <class... Axes> bool describe_tensor(tensor_use use, const void *base, range offset, const Axes &...axes)
    {
        static_assert(sizeof...(Axes) == rank,
                      "copylift: describe_tensor takes one axis for each dimension of the box");
        const axis listed[] = {axes...};
        const cuuint32_t box[] = {static_cast<cuuint32_t>(Inner), static_cast<cuuint32_t>(Outer)...};
        const bool stores = use == for_stores || use == for_swizzled_stores;
        return detail::encode(&encoded, base, offset, stores ? for_stores : for_loads, listed, box, rank,
                              use == for_swizzled_loads || use == for_swizzled_stores);
    }
};

} // namespace copylift

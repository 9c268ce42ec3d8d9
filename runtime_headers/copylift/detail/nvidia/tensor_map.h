// TMA descriptors (tensor maps), built on the host from a launch's own arguments and passed to the kernel by value.
#pragma once

#include "../common/axis.h"
#include "../common/launch.h"

#if !defined(COPYLIFT_DEVICE_ONLY) && !defined(__HIP__)
namespace copylift
{

// A swizzled box has rows of 32, 64 or 128 bytes, whose 16-byte chunks trade places every 128 bytes.
enum tensor_use { for_loads, for_stores, for_swizzled_loads, for_swizzled_stores };

namespace detail
{

// CUtensorMap, and below it the signature and constants of cuTensorMapEncodeTiled, as the driver's ABI fixes them.
// Including <cuda.h> would define CUDA_VERSION, and so change what the program's own #if lines select.
struct alignas(64) opaque_map {
    unsigned long long words[16];
};

typedef int (*encoder)(opaque_map *map, int type, unsigned rank, void *base, const unsigned long long *extents,
                       const unsigned long long *strides, const unsigned *box, const unsigned *steps, int interleave,
                       int swizzle, int l2_promotion, int out_of_bounds_fill);

// CU_TENSOR_MAP_DATA_TYPE_UINT8, UINT16, UINT32 or UINT64. Other types may round what they copy.
inline int unsigned_type(double element_bytes)
{
    return element_bytes == 1 ? 0 : element_bytes == 2 ? 1 : element_bytes == 4 ? 2 : 4;
}

// CU_TENSOR_MAP_SWIZZLE_32B, 64B, 128B or NONE.
inline int swizzle_mode(double row_bytes)
{
    return row_bytes == 32 ? 1 : row_bytes == 64 ? 2 : row_bytes == 128 ? 3 : 0;
}

// From sm_100, some drivers fault on a tensor in an allocation of less than 128 KiB. All that is known of the
// allocation is that it reaches the last byte that the kernel touches.
inline bool may_be_small_allocation(const axis *axes, const unsigned *box, int rank)
{
    double bytes = axes[0].stride.lowest;
    for (int index = 0; index < rank; index++) {
        const axis &current = axes[index];
        const double covered = current.starts.highest + box[index];
        bytes += ((current.is_bounded ? lesser<double>(current.extent.lowest, covered) : covered) - 1) *
                 current.stride.lowest;
    }
    return bytes < 128 * 1024;
}

// False unless TMA would touch exactly the elements that the kernel's own addresses and guards do.
inline bool encode(opaque_map *map, const void *base, range offset, tensor_use use, const axis *axes,
                   const unsigned *box, int rank, bool is_swizzled)
{
    unsigned long long extents[5], strides[5];
    const unsigned steps[5] = {1, 1, 1, 1, 1};
    const double element_bytes = axes[0].stride.lowest;
    double spanned = element_bytes;
    for (int index = 0; index < rank; index++) {
        const axis &current = axes[index];
        const double extent = current.is_bounded ? current.extent.lowest : current.starts.highest + box[index];
        // With one coordinate, the stride is never used.
        const double stride = index && extent == 1 ? (static_cast<long long>(lesser(spanned, 1e18)) + 15) / 16 * 16
                                                   : current.stride.lowest;
        const bool may_be_negative = current.starts.lowest < 0 && (use == for_stores || !current.clips_below);
        const bool is_inexact =
            current.stride.lowest != current.stride.highest || current.extent.lowest != current.extent.highest;
        // A row that overran its pitch would read zeros in place of the next row.
        if (may_be_negative || is_inexact || extent < 1 || stride < spanned ||
            stride * extent > index_limit * element_bytes)
            return false;
        extents[index] = static_cast<unsigned long long>(extent);
        strides[index] = static_cast<unsigned long long>(stride);
        if (index && strides[index] % 16)
            return false;
        spanned = stride * extent;
    }
    // A store clips at 16 bytes.
    if ((use == for_stores && extents[0] * strides[0] % 16) || offset.lowest != offset.highest ||
        greater(offset.highest, -offset.lowest) + spanned > index_limit * element_bytes)
        return false;
    const int generation = device_attribute(cudaDevAttrComputeCapabilityMajor); // 0 while an error is pending
    if (generation < 9 || (generation > 9 && may_be_small_allocation(axes, box, rank)))
        return false;
    static const encoder encode_tiled = reinterpret_cast<encoder>(driver_function("cuTensorMapEncodeTiled"));
    const size_t address = reinterpret_cast<size_t>(base) + static_cast<size_t>(static_cast<long long>(offset.lowest));
    constexpr int not_interleaved = 0, no_promotion = 0, zero_fill = 0;
    // The programming guide asks for 128 bytes under a swizzle, though the encoder accepts 16.
    return encode_tiled && address % (is_swizzled ? 128 : 16) == 0 &&
           encode_tiled(map, unsigned_type(element_bytes), static_cast<unsigned>(rank),
                        reinterpret_cast<void *>(address), extents, strides + 1, box, steps, not_interleaved,
                        swizzle_mode(is_swizzled ? box[0] * element_bytes : 0), no_promotion, zero_fill) == 0;
}

} // namespace detail

// A tensor that is copied in boxes of this size, innermost dimension first. Pass it as COPYLIFT_GRID_CONSTANT.
template <int Inner, int... Outer> struct tensor_map {
    static constexpr int rank = 1 + sizeof...(Outer), inner = Inner, volume = detail::product(Inner, Outer...);
    static_assert(rank <= 5, "copylift: a tensor has at most 5 dimensions");

    detail::opaque_map encoded;

    // The tensor starts `offset` bytes after `base`. The first axis's stride is the element's size.
    template <class... Axes> bool describe_tensor(tensor_use use, const void *base, range offset, const Axes &...axes)
    {
        static_assert(sizeof...(Axes) == rank,
                      "copylift: describe_tensor takes one axis for each dimension of the box");
        const axis listed[] = {axes...};
        const unsigned box[] = {static_cast<unsigned>(Inner), static_cast<unsigned>(Outer)...};
        const bool stores = use == for_stores || use == for_swizzled_stores;
        return detail::encode(&encoded, base, offset, stores ? for_stores : for_loads, listed, box, rank,
                              use == for_swizzled_loads || use == for_swizzled_stores);
    }
};

} // namespace copylift
#endif

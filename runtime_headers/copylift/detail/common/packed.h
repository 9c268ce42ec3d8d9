// Data tiling: a launch copies a read-only operand into a temporary that holds it tile by tile.
//
//   operand, any pitch        temporary: each tile is contiguous, aligned and padded with zeros
//   | A A B B C |             | A A A A | B B B B | C 0 C 0 |
//   | A A B B C |
//
// The encoding is only the tile's box. The launch resolves it for the device that it finds.
#pragma once

#include "../nvidia/tma.h"
#include "axis.h"
#include "launch.h"

#ifndef COPYLIFT_DEVICE_ONLY
namespace copylift
{

// What the kernel is passed in place of a tensor map.
template <int... Box> struct packed_map {
    static constexpr int rank = sizeof...(Box);

    const char *tiles;
    unsigned tile_bytes, counts[rank];
};

namespace detail
{

struct packing {
    const char *source;
    int rank;
    unsigned tile_bytes, box[5], counts[5], extents[5]; // extents are in elements, and the box counts them too
    size_t strides[5];
};

// A block packs a tile.
template <class Unit> __global__ void pack_tiles(char *tiles, packing how)
{
    unsigned volume = 1;
    for (int index = 0; index < how.rank; index++)
        volume *= how.box[index];
    for (unsigned slot = threadIdx.x; slot < volume; slot += blockDim.x) {
        const char *from = how.source;
        bool is_inside = true;
        for (unsigned index = 0, outer = blockIdx.x, inner = slot; index < unsigned(how.rank); index++) {
            const unsigned coordinate = outer % how.counts[index] * how.box[index] + inner % how.box[index];
            is_inside = is_inside && coordinate < how.extents[index];
            from += coordinate * how.strides[index];
            outer /= how.counts[index];
            inner /= how.box[index];
        }
        reinterpret_cast<Unit *>(tiles + size_t(blockIdx.x) * how.tile_bytes)[slot] =
            is_inside ? *reinterpret_cast<const Unit *>(from) : Unit(0);
    }
}

// TMA is fastest from whole cache lines.
inline unsigned tile_alignment()
{
#ifdef __HIP__
    return 16;
#else
    return device_attribute(cudaDevAttrComputeCapabilityMajor) >= 9 ? 128 : 16;
#endif
}

template <class Element> struct packed_source {
    const char *start;

    COPYLIFT_DEVICE const Element *operator()(int, int column) const
    {
        return static_cast<const Element *>(__builtin_assume_aligned(start, 16)) + column;
    }
};

inline bool any_is_irregular()
{
    return false;
}

template <class First, class... Rest> bool any_is_irregular(const First &first, const Rest &...rest)
{
    return first.is_irregular || any_is_irregular(rest...);
}

inline bool pack_each()
{
    return true;
}

template <class First, class... Rest> bool pack_each(First &first, Rest &...rest)
{
    return first.pack() && pack_each(rest...);
}

} // namespace detail

// Owns the temporary, which is allocated and freed in the launch's stream.
template <int... Box> class packed_operand
{
  public:
    packed_map<Box...> tile_map = {};
    bool is_irregular = false; // misaligned or ragged, so that packing it gains something

    explicit packed_operand(const launch_config &config)
        : stream(config.in_stream), has_blocks(config.grid_size.x && config.grid_size.y && config.grid_size.z)
    {
    }

    packed_operand(const packed_operand &) = delete;
    packed_operand &operator=(const packed_operand &) = delete;

    ~packed_operand()
    {
        if (tile_map.tiles)
            (void)COPYLIFT_API(FreeAsync)(const_cast<char *>(tile_map.tiles), stream);
    }

    // As tensor_map's. The kernel must load every tile from coordinate 0 up to the axes' highest starts.
    template <class... Axes> bool describe_tensor(const void *base, range offset, const Axes &...axes)
    {
        static_assert(sizeof...(Axes) == sizeof...(Box),
                      "copylift: describe_tensor takes one axis for each dimension of the box");
        const axis listed[] = {axes...};
        const int box[] = {Box...};
        const double unit = listed[0].stride.lowest;
        double spanned = detail::greater(offset.highest, -offset.lowest);
        how.source = static_cast<const char *>(base) + static_cast<long long>(offset.lowest);
        how.rank = sizeof...(Box);
        is_irregular = reinterpret_cast<size_t>(how.source) % 16 != 0;
        for (int index = 0; index < how.rank; index++) {
            const axis &current = listed[index];
            const double covered = current.starts.highest + box[index];
            const double extent = current.is_bounded ? detail::lesser<double>(current.extent.lowest, covered) : covered;
            spanned += (extent - 1) * current.stride.lowest;
            tile_count *= covered / box[index];
            const bool is_inexact = current.stride.lowest != current.stride.highest ||
                                    offset.lowest != offset.highest || current.extent.lowest != current.extent.highest;
            if (is_inexact || extent < 1 || covered > detail::index_limit || current.stride.lowest < 0 ||
                spanned >= detail::index_limit * unit || tile_count > detail::index_limit)
                return false;
            how.box[index] = box[index];
            how.counts[index] = tile_map.counts[index] = static_cast<unsigned>(covered / box[index]);
            how.extents[index] = static_cast<unsigned>(extent);
            how.strides[index] = static_cast<size_t>(current.stride.lowest);
            is_irregular = is_irregular || extent < covered || (index && how.strides[index] % 16);
        }
        // The kernel's own elements may be aligned to less than their size.
        size_t bits = reinterpret_cast<size_t>(how.source);
        for (int index = 0; index < how.rank; index++)
            bits |= how.strides[index];
        return has_blocks && bits % how.strides[0] == 0;
    }

    bool pack()
    {
        const unsigned alignment = detail::tile_alignment(), unit = static_cast<unsigned>(how.strides[0]);
        how.tile_bytes = tile_map.tile_bytes = (detail::product(Box...) * unit + alignment - 1) / alignment * alignment;
        void *tiles = nullptr;
        if (!detail::succeeds(COPYLIFT_API(MallocAsync)(&tiles, size_t(tile_count) * how.tile_bytes, stream)))
            return false;
        tile_map.tiles = static_cast<char *>(tiles);
        void (*const kernel)(char *, detail::packing) = unit == 1   ? detail::pack_tiles<unsigned char>
                                                        : unit == 2 ? detail::pack_tiles<unsigned short>
                                                        : unit == 4 ? detail::pack_tiles<unsigned>
                                                                    : detail::pack_tiles<unsigned long long>;
        void *arguments[] = {&tiles, &how};
        return detail::succeeds(COPYLIFT_API(LaunchKernel)((const void *)kernel, dim3(unsigned(tile_count)), dim3(256),
                                                           arguments, 0, stream));
    }

  private:
    COPYLIFT_API(Stream_t) stream;
    bool has_blocks;
    detail::packing how = {};
    double tile_count = 1;
};

// Packs all the operands if any is irregular. If it returns false, it has left no error behind.
template <class... Operands> bool pack_operands(Operands &...operands)
{
    return detail::any_is_irregular(operands...) && !detail::is_error_pending() && detail::pack_each(operands...);
}

// The tile at these coordinates of a packed operand, as one contiguous row.
template <class Tile, int... Box, class... Coordinates>
COPYLIFT_DEVICE detail::bulk_tile<
    detail::plain_tile<1, Tile::row_count * Tile::column_count, Tile::row_count * Tile::column_count, 16,
                       typename Tile::element_type, detail::packed_source<typename Tile::element_type>>>
in_tensor(const Tile &whole, const packed_map<Box...> &map, Coordinates... coordinates)
{
    static_assert(sizeof...(Box) == sizeof...(Coordinates),
                  "copylift: a tensor copy takes one coordinate for each dimension of its map");
    const unsigned origin[] = {static_cast<unsigned>(coordinates)...}, box[] = {Box...};
    unsigned place = 0;
#pragma unroll
    for (int index = sizeof...(Box) - 1; index >= 0; index--)
        place = place * map.counts[index] + origin[index] / box[index];
    return {{whole.first, {map.tiles + size_t(place) * map.tile_bytes}, {}, {}}, Tile::row_count * Tile::column_count};
}

} // namespace copylift
#endif

// Tensor copies by gfx1250's Tensor Data Mover (TDM). One wave builds the descriptor from the tile's addresses and
// guard.
//
// A tile that is given here must be a box: its address is linear along each axis, and each condition of its guard
// bounds one axis. The rest is tested at run time, and a tile that fails is copied lane by lane.
#pragma once

#include "../common/load_tiles.h"

namespace copylift
{

// Whether store_tensor may be called. Elsewhere load_tensors is load_tiles.
constexpr bool moves_tensors = COPYLIFT_HAS_TDM;

namespace detail
{

// A tile of three to five axes. Each number is how many rows one step along an outer axis passes.
template <class Tile, int Third, int Fourth, int Fifth> struct ranked_tile : Tile {
    COPYLIFT_DEVICE ranked_tile(const Tile &whole) : Tile(whole)
    {
    }
};

template <class Tile> struct axes_of : axes_of<ranked_tile<Tile, 0, 0, 0>> {
};

template <class Tile, int Third, int Fourth, int Fifth> struct axes_of<ranked_tile<Tile, Third, Fourth, Fifth>> {
    static constexpr int rank = Fifth ? 5 : Fourth ? 4 : Third ? 3 : Tile::row_count > 1 ? 2 : 1;

    static COPYLIFT_DEVICE constexpr int rows_in_step(int axis)
    {
        return axis >= rank ? Tile::row_count : axis == 1 ? 1 : axis == 2 ? Third : axis == 3 ? Fourth : Fifth;
    }

    static COPYLIFT_DEVICE constexpr int length(int axis)
    {
        return axis >= rank ? 0 : axis ? rows_in_step(axis + 1) / rows_in_step(axis) : Tile::column_count;
    }
};

#if COPYLIFT_HAS_TDM
// The part of a tile that its guard lets through, in elements, and its strides in bytes.
struct tensor_box {
    size_t origin;
    unsigned extents[5];
    size_t strides[5];
};

template <class Tile> struct tensor_copy {
    typedef typename Tile::element_type Element;
    typedef axes_of<Tile> axes;
    static constexpr unsigned size = sizeof(Element), unit = alignof(Element) < 8 ? alignof(Element) : 8;
    static constexpr unsigned row_words = Tile::column_count * size / 4;
    static constexpr unsigned pad_words = (Tile::row_pitch - Tile::column_count) * size / 4;
    // A pad of one word, or after two, would be encoded as zero, which may mean none.
    static constexpr bool can_pad =
        row_words >= 4 && row_words <= 256 && !(row_words & (row_words - 1)) && pad_words >= 2 && pad_words <= 128;
    static constexpr bool can_store = keeps_bytes<Element, typename source_of<Tile>::type>::value &&
                                      Tile::swizzle::phases == 1 && Tile::row_pitch * size / unit < 65536 &&
                                      Tile::row_count < 65536;
    static constexpr bool can_load = can_store && (!pad_words || can_pad);

    const Tile &whole;

    // The guard holds at the start of the axis, and once it fails it fails to the end.
    COPYLIFT_DEVICE unsigned wanted_along(int axis) const
    {
        int low = 0, high = axes::length(axis);
        while (high - low > 1) {
            const int middle = (low + high) / 2;
            const bool is_wanted = axis ? whole.guard(middle * axes::rows_in_step(axis), 0) : whole.guard(0, middle);
            (is_wanted ? low : high) = middle;
        }
        return high;
    }

    COPYLIFT_DEVICE bool has_gap() const
    {
        for (int axis = 0; axis < axes::rank; axis++) {
            bool has_failed = false;
#pragma unroll 1
            for (int at = 1; at < axes::length(axis); at++) {
                const bool is_wanted = axis ? whole.guard(at * axes::rows_in_step(axis), 0) : whole.guard(0, at);
                if (is_wanted && has_failed)
                    return true;
                has_failed = !is_wanted;
            }
        }
        return false;
    }

    COPYLIFT_DEVICE size_t address(int row, int column) const
    {
        return reinterpret_cast<size_t>(whole.source(row, column));
    }

    // A descriptor has no lower bounds and no negative strides.
    COPYLIFT_DEVICE bool describe(bool may_clip, tensor_box &box) const
    {
        const bool is_whole = whole.guard(Tile::row_count - 1, Tile::column_count - 1);
        if (!whole.guard(0, 0) || !(is_whole || may_clip) || (Tile::may_have_gaps && has_gap()))
            return false;
        box = {address(0, 0), {}, {}};
        box.extents[0] = is_whole ? Tile::column_count : wanted_along(0);
        size_t corner = box.origin + (box.extents[0] - 1) * size;
        int corner_row = 0;
        bool is_regular = true;
#pragma unroll
        for (int axis = 1; axis < axes::rank; axis++) {
            box.extents[axis] = is_whole ? axes::length(axis) : wanted_along(axis);
            box.strides[axis] = box.extents[axis] > 1 ? address(axes::rows_in_step(axis), 0) - box.origin : size;
            is_regular = is_regular && (box.strides[axis] - 1) >> 47 == 0;
            corner += (box.extents[axis] - 1) * box.strides[axis];
            corner_row += (box.extents[axis] - 1) * axes::rows_in_step(axis);
        }
        // An unsigned index that wraps inside the box shows at its far corner.
        return is_regular && address(corner_row, box.extents[0] - 1) == corner;
    }

    // Padding is for loads only. A store takes the padding for part of the row, and clips it.
    template <bool Stores> COPYLIFT_DEVICE void issue(const tensor_box &box) const
    {
        typedef int_vector<4>::type Quad;
        const auto low = [](size_t bits) { return static_cast<int>(static_cast<unsigned>(bits)); };
        const size_t width = size_t(Stores ? Tile::row_pitch : Tile::column_count) * size / unit;
        const size_t first = box.extents[0] * (size / unit), second = box.extents[1];
        const size_t row = box.strides[1] / unit, plane = box.strides[2] / unit, volume = box.strides[3] / unit,
                     fifth = box.strides[4] / unit;
        const size_t padding =
            Stores || !pad_words ? 0 : 1u << 20 | (__builtin_ctz(row_words) - 1u) << 22 | (pad_words - 1) << 25;
        const Quad where = {1, low(detail::address_in_shared(whole.first)), low(box.origin),
                            low((box.origin >> 32 & 0x1FFFFFF) | 2u << 30)};
        const int_vector<8>::type inner = {low(__builtin_ctz(unit) << 16 | padding),
                                           low(first << 16),
                                           low(first >> 16 | (axes::rank > 1 ? second : 1) << 16),
                                           low(second >> 16 | width << 16),
                                           axes::length(1) | axes::length(2) << 16,
                                           low(row),
                                           low(row >> 32 | plane << 16),
                                           low(plane >> 16)};
        const Quad middle = {low(box.extents[2]), low(box.extents[3]), low(volume),
                             low(volume >> 32 | size_t(axes::length(3)) << 16)};
        const Quad outer = {low(fifth), low(fifth >> 32 | size_t(box.extents[4]) << 16), axes::length(4) << 16, 0};
        keep_order();
#if __has_builtin(__builtin_amdgcn_tensor_load_to_lds_d2)
        if (Stores)
            __builtin_amdgcn_tensor_store_from_lds(where, inner, middle, outer, 0);
        else
            __builtin_amdgcn_tensor_load_to_lds(where, inner, middle, outer, 0);
#else
        // Clang 23 dropped the two-group form, and added a fifth group.
        typedef unsigned Words __attribute__((ext_vector_type(4)));
        if (Stores)
            __builtin_amdgcn_tensor_store_from_lds((Words)where, inner, middle, outer, int_vector<8>::type(0), 0);
        else
            __builtin_amdgcn_tensor_load_to_lds((Words)where, inner, middle, outer, int_vector<8>::type(0), 0);
#endif
    }

    // Beyond its extents a load writes zeros, and nothing else.
    template <class Fill>
    static COPYLIFT_DEVICE auto is_zero(const Fill &fill, int)
        -> decltype(void(detail::converted<Element>(fill, 0)), true)
    {
        const Element value = detail::converted<Element>(fill, 0);
        unsigned char parts[size], any = 0;
        detail::copy_bytes<size>(parts, __builtin_addressof(value));
#pragma unroll
        for (unsigned part = 0; part < size; part++)
            any |= parts[part];
        return !any;
    }

    static COPYLIFT_DEVICE bool is_zero(no_fill, int)
    {
        return false;
    }

    template <class Fill> static COPYLIFT_DEVICE bool is_zero(const Fill &, long)
    {
        return false;
    }
};

template <int Threads> COPYLIFT_DEVICE void load_each(unsigned, unsigned, int *)
{
}

// Tiles go to the loading waves in turn, so that both of a workgroup processor's TDMs are used.
template <int Threads, class Tile, class... Rest>
COPYLIFT_DEVICE void load_each(unsigned rank, unsigned turn, int *issued, const Tile &current, const Rest &...rest)
{
    constexpr unsigned waves = (Threads + 31) / 32;
    const tensor_copy<Tile> copy = {current};
    tensor_box box;
    if (__builtin_expect(!copy.can_load || !copy.describe(copy.is_zero(current.fill, 0), box), 0)) {
#pragma unroll 1
        for (unsigned index = rank; index < Tile::chunks; index += Threads)
            current.copy_chunk(index);
    } else if (unsigned(__builtin_amdgcn_readfirstlane(rank / 32)) ==
               (waves > 1 ? 1 + turn % (waves - (waves > 1)) : 0)) {
        copy.template issue<false>(box);
        if (issued)
            ++*issued;
    }
    detail::load_each<Threads>(rank, turn + 1, issued, rest...);
}
#endif

template <int Width, int Height, int Depth, class... Tiles>
COPYLIFT_DEVICE void start_tensors(int *issued, const Tiles &...tiles)
{
#if COPYLIFT_HAS_TDM
    detail::load_each<Width * Height * Depth>(thread_rank<Width, Height, Depth>(), 0, issued, tiles...);
#else
    detail::start_tiles<Width, Height, Depth>(issued, tiles...);
#endif
}

template <class To, class From> COPYLIFT_DEVICE auto store_element(To &to, From &from, int) -> decltype(void(to = from))
{
    to = from;
}

template <class To, class From> COPYLIFT_DEVICE void store_element(To &, From &, long)
{
}

} // namespace detail

// Gives a tile more axes than rows and columns. Each number is how many rows one step along such an axis passes.
template <int Third, int Fourth = 0, int Fifth = 0, class Tile>
COPYLIFT_DEVICE detail::ranked_tile<Tile, Third, Fourth, Fifth> in_planes(const Tile &whole)
{
    return whole;
}

// load_tiles, for boxes.
template <int Width, int Height = 1, int Depth = 1, class... Tiles>
COPYLIFT_DEVICE void load_tensors(const Tiles &...tiles)
{
    detail::start_tensors<Width, Height, Depth>(nullptr, tiles...);
}

template <int Width, int Height = 1, int Depth = 1, int Stages, class... Tiles>
COPYLIFT_DEVICE void load_tensors(pipeline<Stages> &pipe, const Tiles &...tiles)
{
    detail::start_tensors<Width, Height, Depth>(pipe.issue_count(), tiles...);
}

// Starts a copy the other way: from the tile to its global addresses, wherever its guard holds.
template <int Width, int Height = 1, int Depth = 1, class Tile> COPYLIFT_DEVICE void store_tensor(const Tile &whole)
{
    const unsigned rank = detail::thread_rank<Width, Height, Depth>();
#if COPYLIFT_HAS_TDM
    const detail::tensor_copy<Tile> copy = {whole};
    detail::tensor_box box;
    if (__builtin_expect(copy.can_store && copy.describe(true, box), 1)) {
        if (__builtin_amdgcn_readfirstlane(rank / 32) == 0)
            copy.template issue<true>(box);
        return;
    }
#endif
#pragma unroll 1
    for (unsigned index = rank; index < Tile::row_count * Tile::column_count; index += Width * Height * Depth) {
        const int row = index / Tile::column_count, column = index % Tile::column_count;
        if (whole.guard(row, column))
            detail::store_element(*whole.source(row, column),
                                  whole.first[row * Tile::row_pitch + Tile::swizzle::moved(row, column)], 0);
    }
}

// Waits for this block's tensor stores, which one wave makes. Other threads need a barrier after it.
COPYLIFT_DEVICE void wait_tensor_stores()
{
#if COPYLIFT_HAS_TDM
    detail::keep_order();
    if (!detail::wave_in_block())
        detail::wait_in_order<0>();
    detail::keep_order();
#endif
}

} // namespace copylift

// Copies of whole tiles by a whole block, 16 bytes at a time.
//
// A tile is cut into 16-byte runs along its rows, and the runs of all tiles in a call are dealt round the threads.
// A run that is misaligned or only partly wanted is copied element by element, by the same thread.
#pragma once

namespace copylift
{
namespace detail
{

struct everywhere {
    COPYLIFT_DEVICE bool operator()(int, int) const
    {
        return true;
    }
};

template <class Pointer> struct pointee;
template <class Element> struct pointee<Element *> {
    typedef Element type;
};

struct no_fill {
};

// The overloads that take a long let a call compile for types that do not convert, which a closed gate keeps out.
template <class Element, class Fill>
COPYLIFT_DEVICE auto fill_element(Element &to, const Fill &fill, int) -> decltype(void(static_cast<Element>(fill)))
{
    to = static_cast<Element>(fill);
}

template <class Element> COPYLIFT_DEVICE void fill_element(Element &, no_fill, int)
{
}

template <class Element, class Fill> COPYLIFT_DEVICE void fill_element(Element &, const Fill &, long)
{
}

template <class To, class From>
COPYLIFT_DEVICE auto assign_element(To &to, From &from, int) -> decltype(void(to = from))
{
    copy_async(to, from);
}

template <class To, class From> COPYLIFT_DEVICE void assign_element(To &, From &, long)
{
}

template <int Rows, int Columns, int Pitch, class Element, class Source, class Guard, class Fill> struct tile_copy {
    static constexpr int row_count = Rows, column_count = Columns;
    static constexpr int run = sizeof(Element) < 16 ? 16 / sizeof(Element) : 1;
    static constexpr int runs_in_row = (Columns + run - 1) / run;
    static constexpr int runs = Rows * runs_in_row;
    // A gate can turn a call off but not hide it from the compiler, so other sizes must still compile.
    static constexpr bool is_wide = run * sizeof(Element) == 16 && Columns % run == 0 && Pitch % run == 0;

    Element *first;
    Source source;
    Guard guard;
    Fill fill;

    // Copies only where guard(row, column) holds, and leaves the rest as it is. Along a row, the guard must hold
    // between any two columns where it holds.
    template <class Where>
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Element, Source, Where, Fill> only_where(Where wanted) const
    {
        return {first, source, wanted, fill};
    }

    // The same, but sets the rest to `value`.
    template <class Where, class Value>
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Element, Source, Where, Value> only_where(Where wanted,
                                                                                              Value value) const
    {
        return {first, source, wanted, value};
    }

    COPYLIFT_DEVICE void copy_run(unsigned index) const
    {
        typedef typename pointee<decltype(source(0, 0))>::type From;
        const int row = index / runs_in_row, column = index % runs_in_row * run;
        Element *const to = first + row * Pitch + column;
        const bool is_whole =
            is_wide && is_byte_copy<Element, From>::value && guard(row, column) && guard(row, column + run - 1);
        // One test and one branch: an odd address stands for a run that is not whole.
        const size_t from = is_whole ? reinterpret_cast<size_t>(source(row, column)) : 1;
        if (__builtin_expect(from % 16 == 0, 1)) {
            start_copy<16>(to, reinterpret_cast<const void *>(from), true);
            return;
        }
        // Unrolled asynchronous copies would cost the fast path registers. Plain loads need it, to overlap.
        constexpr int unrolled = is_async_copy<Element, From>::value ? 1 : run;
#pragma unroll unrolled
        for (int offset = 0; offset < run; offset++) {
            if (guard(row, column + offset))
                assign_element(to[offset], *source(row, column + offset), 0);
            else
                fill_element(to[offset], fill, 0);
        }
    }
};

template <int Width, int Height, int Depth> COPYLIFT_DEVICE unsigned thread_rank()
{
    return threadIdx.x + Width * ((Height > 1 ? threadIdx.y : 0) + Height * (Depth > 1 ? threadIdx.z : 0));
}

template <class... Tiles> struct run_count {
    static constexpr int value = 0;
};

template <class Tile, class... Rest> struct run_count<Tile, Rest...> {
    static constexpr int value = Tile::runs + run_count<Rest...>::value;
};

// Copies run `index` of the tiles laid end to end. It is known to be from `low` to `high`, which leaves most
// rounds with one tile and no branch.
COPYLIFT_DEVICE void copy_one_of(int, int, unsigned)
{
}

template <class Tile, class... Rest>
COPYLIFT_DEVICE void copy_one_of(int low, int high, unsigned index, const Tile &current, const Rest &...rest)
{
    if (low < Tile::runs && (high <= Tile::runs || index < static_cast<unsigned>(Tile::runs)))
        current.copy_run(index);
    else if (high > Tile::runs)
        copy_one_of(low - Tile::runs, high - Tile::runs, index - Tile::runs, rest...);
}

} // namespace detail

// Rows by Columns elements of shared memory from `first`, which is aligned to 16 bytes, with rows Pitch elements
// apart. source(row, column) is the global address of each, and is consecutive along a row.
template <int Rows, int Columns, int Pitch = Columns, class Element, class Source>
COPYLIFT_DEVICE detail::tile_copy<Rows, Columns, Pitch, Element, Source, detail::everywhere, detail::no_fill>
make_tile(Element *first, Source source)
{
    return {first, source, {}, {}};
}

// Starts the copies. Every thread of a block of exactly this shape must make the call, with the same tiles.
template <int Width, int Height = 1, int Depth = 1, class... Tiles>
COPYLIFT_DEVICE void load_tiles(const Tiles &...tiles)
{
    const unsigned rank = detail::thread_rank<Width, Height, Depth>();
    constexpr int threads = Width * Height * Depth, total = detail::run_count<Tiles...>::value;
    __builtin_assume(rank < threads);
#pragma unroll
    for (int low = 0; low < total; low += threads)
        if (low + threads <= total || static_cast<int>(rank) < total - low)
            detail::copy_one_of(low, low + threads < total ? low + threads : total, low + rank, tiles...);
}

} // namespace copylift

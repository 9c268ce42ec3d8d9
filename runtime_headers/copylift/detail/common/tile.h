// Tiles: boxes of shared memory, each element of which has an address in global memory.
//
// A tile's rows are cut into chunks of 16 bytes, or else 4, and one instruction copies a chunk. A chunk that is
// misaligned, or that the guard cuts, is copied element by element by the same thread.
//
// The rewritten kernel may call these under a constant condition, its gate. A false one does not hide the call from
// the compiler, so everything here must compile for any size and type.
#pragma once

#include "element.h"

namespace copylift
{

// A swizzle: in each row, the groups of Unit elements trade places by an exclusive or with the row's phase.
template <int Unit, int RowsInPhase, int Phases> struct xor_rows {
    static constexpr int unit = Unit, rows_in_phase = RowsInPhase, phases = Phases;

    // Where a column is kept, and also which column is kept there.
    static COPYLIFT_DEVICE int moved(unsigned row, int column)
    {
        return Phases > 1 ? column ^ static_cast<int>(row / RowsInPhase % Phases * Unit) : column;
    }

    // It leaves addresses to address_swizzle, which can stand in its place.
    template <class Address> static COPYLIFT_DEVICE Address address(Address logical)
    {
        return logical;
    }
};

namespace detail
{

struct everywhere {
    COPYLIFT_DEVICE bool operator()(int, int) const
    {
        return true;
    }
};

template <class Where> struct gapped {
    Where wanted;

    COPYLIFT_DEVICE bool operator()(int row, int column) const
    {
        return wanted(row, column);
    }
};

template <class Guard> struct has_gaps : flag<false> {
};

template <class Where> struct has_gaps<gapped<Where>> : flag<true> {
};

template <class Pointer> struct pointee;
template <class Element> struct pointee<Element *> {
    typedef Element type;
};

struct no_fill {
};

// The overloads that take a long let a call compile for types that do not convert, which a closed gate keeps out.
template <class Element, class Fill>
COPYLIFT_DEVICE auto fill_element(Element &to, const Fill &fill, int)
    -> decltype(void(detail::converted<Element>(fill, 0)))
{
    to = detail::converted<Element>(fill, 0);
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
    copylift::copy_async(to, from);
}

template <class To, class From> COPYLIFT_DEVICE void assign_element(To &, From &, long)
{
}

typedef xor_rows<1, 1, 1> in_order;

struct whole_chunk {
    unsigned to; // in shared memory
    size_t from;
    unsigned needs_fallback; // 0 if one instruction can copy it

    COPYLIFT_DEVICE void start_word(unsigned offset) const
    {
        start_copy_at<4>(to + offset, reinterpret_cast<const char *>(from) + offset);
    }
};

template <int Rows, int Columns, int Pitch, int Alignment, class Swizzle, class Element, class Source, class Guard,
          class Fill>
struct tile_copy {
    typedef Element element_type;
    typedef Swizzle swizzle;
    static constexpr int row_count = Rows, column_count = Columns, row_pitch = Pitch, alignment = Alignment;
    static constexpr int chunk_elements = sizeof(Element) < Alignment ? Alignment / sizeof(Element) : 1;
    static constexpr int chunks_in_row = (Columns + chunk_elements - 1) / chunk_elements;
    static constexpr int chunks = Rows * chunks_in_row;
    static constexpr bool is_wide =
        chunk_elements * sizeof(Element) == Alignment && Columns % chunk_elements == 0 && Pitch % chunk_elements == 0;

    Element *first;
    Source source;
    Guard guard;
    Fill fill;

    // Copies only where guard(row, column) holds, and leaves the rest as it is. Along a row, the guard must hold
    // between any two columns where it holds, or else with_gaps() must follow.
    template <class Where>
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Alignment, Swizzle, Element, Source, Where, Fill>
    only_where(Where wanted) const
    {
        return {first, source, wanted, fill};
    }

    // The same, but sets the rest to `value`.
    template <class Where, class Value>
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Alignment, Swizzle, Element, Source, Where, Value>
    only_where(Where wanted, Value value) const
    {
        return {first, source, wanted, value};
    }

    // Has the guard tested at every element, for an unsigned value that may wrap through zero.
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Alignment, Swizzle, Element, Source, gapped<Guard>, Fill>
    with_gaps() const
    {
        return {first, source, {guard}, fill};
    }

    // Keeps each column where the swizzle says. Its unit must be whole chunks.
    template <class Order>
    COPYLIFT_DEVICE tile_copy<Rows, Columns, Pitch, Alignment, Order, Element, Source, Guard, Fill>
    swizzled(Order) const
    {
        return {first, source, guard, fill};
    }

    typedef typename pointee<decltype(source(0, 0))>::type From;
    static constexpr bool is_unguarded = same<Guard, everywhere>::value;
    static constexpr bool is_dense = Pitch == Columns && Swizzle::phases == 1;
    static constexpr bool copies_chunks = is_wide && is_byte_copy<Element, From>::value;

    static constexpr bool may_have_gaps = has_gaps<Guard>::value;

    template <int Count> COPYLIFT_DEVICE bool wants_all(int row, int column) const
    {
        bool wants = guard(row, column) && guard(row, column + Count - 1);
#pragma unroll
        for (int offset = 1; offset < (may_have_gaps ? Count - 1 : 1); offset++)
            wants = wants && guard(row, column + offset);
        return wants;
    }

    // The chunk `index` places after chunk `start`, which is a constant. Where that starts a row, the compiler is shown
    // that the column does not depend on it.
    COPYLIFT_DEVICE whole_chunk locate(unsigned index, unsigned start = 0) const
    {
        const unsigned rest = start % chunks_in_row + index;
        const int row = start / chunks_in_row + rest / chunks_in_row, column = rest % chunks_in_row * chunk_elements;
        const bool is_whole = copies_chunks && wants_all<chunk_elements>(row, column);
        // One test and one branch: an odd address stands for a chunk that is not whole.
        const size_t from = computed_once(is_whole ? reinterpret_cast<size_t>(source(row, column)) : 1);
        const unsigned offset = is_dense ? (start + index) * chunk_elements : row * Pitch + Swizzle::moved(row, column);
        return {Swizzle::address(detail::address_in_shared(first) + unsigned(sizeof(Element)) * offset), from,
                alignof(From) >= Alignment ? !is_whole : static_cast<unsigned>(from) % Alignment};
    }

    // A chunk that is only misaligned reuses the addresses of the test. A batch holds those in registers anyway, so its
    // slow path may be unrolled.
    COPYLIFT_DEVICE void copy_chunk(unsigned place, unsigned start = 0, bool is_in_batch = false) const
    {
        const whole_chunk whole = locate(place, start);
        const unsigned index = start + place;
        constexpr bool copies_words = is_unguarded && copies_chunks && alignof(From) >= 4;
        if (__builtin_expect(!whole.needs_fallback, 1)) {
            start_copy_at<Alignment>(whole.to, reinterpret_cast<const void *>(whole.from));
        } else if (copies_words && is_in_batch) {
#pragma unroll
            for (unsigned offset = 0; offset < Alignment; offset += 4)
                whole.start_word(offset);
        } else if (copies_words) {
#pragma unroll 1
            for (unsigned offset = 0; offset < Alignment; offset += 4)
                whole.start_word(offset);
        } else if (is_in_batch && is_unguarded && copies_chunks) {
            Element *const to = slot_of(index);
#pragma unroll
            for (int offset = 0; offset < chunk_elements; offset++)
                detail::assign_element(to[offset], reinterpret_cast<From *>(whole.from)[offset], 0);
        } else {
            // A guard needs the row and the column in any case. Without one, they would be kept for this path alone.
            copy_elements(is_unguarded ? not_hoisted(index) : index);
        }
    }

    COPYLIFT_DEVICE Element *slot_of(unsigned index) const
    {
        const int row = index / chunks_in_row, column = index % chunks_in_row * chunk_elements;
        return Swizzle::address(first + row * Pitch + Swizzle::moved(row, column));
    }

    COPYLIFT_DEVICE void copy_elements(unsigned index) const
    {
        const int row = index / chunks_in_row, column = index % chunks_in_row * chunk_elements;
        Element *const to = slot_of(index);
        // Unrolled asynchronous copies would cost the fast path registers. Plain loads need it, to overlap.
        constexpr int unrolled = is_async_copy<Element, From>::value ? 1 : chunk_elements;
#pragma unroll unrolled
        for (int offset = 0; offset < chunk_elements; offset++) {
            if (guard(row, column + offset))
                detail::assign_element(to[offset], *source(row, column + offset), 0);
            else
                detail::fill_element(to[offset], fill, 0);
        }
    }
};

template <class Tile> struct source_of {
    typedef typename pointee<decltype(static_cast<const Tile *>(nullptr)->source(0, 0))>::type type;
};

template <int Width, int Height, int Depth> COPYLIFT_DEVICE unsigned thread_rank()
{
    return threadIdx.x + Width * ((Height > 1 ? threadIdx.y : 0) + Height * (Depth > 1 ? threadIdx.z : 0));
}

template <int Rows, int Columns, int Pitch, int Alignment, class Element, class Source>
using plain_tile = tile_copy<Rows, Columns, Pitch, Alignment, in_order, Element, Source, everywhere, no_fill>;

} // namespace detail

// Rows by Columns elements of shared memory from `first`, with rows Pitch elements apart. Each row starts and ends on
// 16 bytes. source(row, column) is the global address of each element, and is consecutive along a row.
template <int Rows, int Columns, int Pitch = Columns, class Element, class Source>
COPYLIFT_DEVICE detail::plain_tile<Rows, Columns, Pitch, 16, Element, Source> make_tile(Element *first, Source source)
{
    return {first, source, {}, {}};
}

// The same, for rows that start and end on 4 bytes. Elements that are aligned to that need not be consecutive.
template <int Rows, int Columns, int Pitch = Columns, class Element, class Source>
COPYLIFT_DEVICE detail::plain_tile<Rows, Columns, Pitch, 4, Element, Source> make_word_tile(Element *first,
                                                                                            Source source)
{
    return {first, source, {}, {}};
}

} // namespace copylift

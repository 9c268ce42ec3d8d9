// Strips: one row of shared memory whose length is known only at run time, copied by a block of any shape.
#pragma once

#include "tile.h"

namespace copylift
{
namespace detail
{

struct whole_strip {
    COPYLIFT_DEVICE bool operator()(int) const
    {
        return true;
    }
};

template <class Element, class Source, class Guard, class Fill> struct strip_copy {
    Element *first;
    int length;
    Source source;
    Guard guard;
    Fill fill;

    typedef typename pointee<decltype(source(0))>::type From;
    static constexpr int chunk_elements = sizeof(Element) < 16 ? 16 / sizeof(Element) : 1;
    static constexpr bool copies_chunks = chunk_elements * sizeof(Element) == 16 && is_byte_copy<Element, From>::value;

    COPYLIFT_DEVICE void copy_element(int column) const
    {
        if (guard(column))
            detail::assign_element(first[column], *source(column), 0);
        else
            detail::fill_element(first[column], fill, 0);
    }

    COPYLIFT_DEVICE void copy_chunk(int column) const
    {
        bool is_whole = column >= 0 && column <= length - chunk_elements;
#pragma unroll
        for (int offset = 0; offset < chunk_elements; offset++)
            is_whole = is_whole && guard(column + offset);
        if (__builtin_expect(is_whole, 1)) {
            start_copy_at<16>(detail::address_in_shared(first + column), (const void *)source(column));
            return;
        }
#pragma unroll 1
        for (int at = column < 0 ? 0 : column; at < column + chunk_elements && at < length; at++)
            copy_element(at);
    }

    // Chunks start wherever both sides are aligned. If that is nowhere, neighbouring threads take neighbouring
    // elements.
    COPYLIFT_DEVICE void copy_all() const
    {
        const int threads = blockDim.x * blockDim.y * blockDim.z;
        const int rank = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
        const unsigned skew = detail::address_in_shared(first) % 16;
        if (copies_chunks && skew % sizeof(Element) == 0 && reinterpret_cast<size_t>(source(0)) % 16 == skew) {
#pragma unroll 1
            for (int column = rank * chunk_elements - static_cast<int>(skew / sizeof(Element)); column < length;
                 column += threads * chunk_elements)
                copy_chunk(column);
        } else {
            // Plain loads need unrolling, to overlap.
            constexpr int unrolled = is_async_copy<Element, From>::value ? 1 : 4;
#pragma unroll unrolled
            for (int column = rank; column < length; column += threads)
                copy_element(column);
        }
    }
};

} // namespace detail

// Starts first[column] = *source(column) for each column below `length`; the sources are consecutive. Where
// guard(column) fails the slot gets `fill`, or else keeps its value. Every thread of the block must make the call,
// with the same arguments.
template <class Element, class Length, class Source, class Guard = detail::whole_strip, class Fill = detail::no_fill>
COPYLIFT_DEVICE void load_strip(Element *first, Length length, Source source, Guard guard = {}, Fill fill = {})
{
    // No shared memory has more slots than this, so a guard turns off any others.
    constexpr int longest = 1 << 24;
    if (length > 0)
        detail::strip_copy<Element, Source, Guard, Fill>{
            first, length < Length(longest) ? static_cast<int>(length) : longest, source, guard, fill}
            .copy_all();
}

} // namespace copylift

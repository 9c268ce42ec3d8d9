// Views: a shared array in another layout, under its old subscripts.
//
// A view adds up the subscripts as the array did, and then moves that index. So it is right for any index, also one
// that runs past the end of its row.
#pragma once

#include "tile.h"

namespace copylift
{
namespace detail
{

template <int Row, int Pad> struct padded_order {
    // How many elements of the old array a part of the new one holds.
    static __host__ __device__ constexpr unsigned held(unsigned elements)
    {
        return elements / (Row + Pad) * Row + elements % (Row + Pad);
    }

    template <class Element> static COPYLIFT_DEVICE Element &find(Element *first, unsigned index)
    {
        // Only with this subtraction does nvcc see the neighbours in a row, and merge their reads.
        const unsigned column = index % Row, row = (index - column) / Row;
        return (first + row * (Row + Pad))[column];
    }
};

template <int Row, class Swizzle> struct swizzled_order {
    static __host__ __device__ constexpr unsigned held(unsigned elements)
    {
        return elements;
    }

    // Only with this subtraction, and no mask, does nvcc see the neighbours in a chunk and merge their reads.
    template <class Element> static COPYLIFT_DEVICE Element &find(Element *first, unsigned index)
    {
        const unsigned within = index % Swizzle::unit, piece = index - within;
        return (first + (piece ^ Swizzle::moved(piece / Row, 0)))[within];
    }
};

// Behind a closed gate the other numbers may be anything, even 0.
struct dense_order {
    static __host__ __device__ constexpr unsigned held(unsigned elements)
    {
        return elements;
    }

    template <class Element> static COPYLIFT_DEVICE Element &find(Element *first, unsigned index)
    {
        return first[index];
    }
};

template <int Row> struct padded_order<Row, 0> : dense_order {
};
template <int Row, int Unit, int RowsInPhase> struct swizzled_order<Row, xor_rows<Unit, RowsInPhase, 1>> : dense_order {
};

template <class Array> struct innermost {
    typedef Array type;
};
template <class Part, size_t Count> struct innermost<Part[Count]> : innermost<Part> {
};

// For an access that casts the whole array, as in `tile.moved(((float4 *)tile.data())[i])`.
template <class Element, class Order> struct flat_view {
    Element *first;

    COPYLIFT_DEVICE Element *data() const
    {
        return first;
    }

    template <class Object> COPYLIFT_DEVICE Object &moved(Object &unmoved) const
    {
        const unsigned bytes =
            static_cast<unsigned>((const volatile char *)__builtin_addressof(unmoved) - (const volatile char *)first);
        return *(Object *)((const volatile char *)__builtin_addressof(Order::find(first, bytes / sizeof(Element))) +
                           bytes % sizeof(Element));
    }
};

// `Part` is what one subscript selects.
template <class Part, class Order> struct view : flat_view<Part, Order> {
    using flat_view<Part, Order>::first;
    unsigned start;

    COPYLIFT_DEVICE view(Part *elements, unsigned index) : flat_view<Part, Order>{elements}, start(index)
    {
    }

    template <class Index> COPYLIFT_DEVICE Part &operator[](Index index) const
    {
        return Order::find(first, start + static_cast<unsigned>(index));
    }

    // A plain pointer, which knows nothing of where the next row is.
    template <class Index> COPYLIFT_DEVICE Part *operator+(Index index) const
    {
        return &(*this)[index];
    }
};

template <class Part, size_t Count, class Order>
struct view<Part[Count], Order> : flat_view<typename innermost<Part>::type, Order> {
    typedef typename innermost<Part>::type Element;
    static constexpr unsigned stride = Order::held(Count * sizeof(Part) / sizeof(Element));

    using flat_view<Element, Order>::first;
    unsigned start;

    COPYLIFT_DEVICE view(Element *elements, unsigned index) : flat_view<Element, Order>{elements}, start(index)
    {
    }

    template <class Index> COPYLIFT_DEVICE view<Part, Order> operator[](Index index) const
    {
        return {first, start + static_cast<unsigned>(index) * stride};
    }
};

} // namespace detail

// `storage` has room for Pad more elements after every Row.
template <int Row, int Pad, class Part, size_t Count>
COPYLIFT_DEVICE detail::view<Part, detail::padded_order<Row, Pad>> padded_view(Part (&storage)[Count])
{
    return {reinterpret_cast<typename detail::innermost<Part>::type *>(storage), 0};
}

// Rows of Row elements, each swizzled as xor_rows<Unit, RowsInPhase, Phases> says.
template <int Row, int Unit, int RowsInPhase, int Phases, class Part, size_t Count>
COPYLIFT_DEVICE detail::view<Part, detail::swizzled_order<Row, xor_rows<Unit, RowsInPhase, Phases>>>
swizzled_view(Part (&storage)[Count])
{
    return {reinterpret_cast<typename detail::innermost<Part>::type *>(storage), 0};
}

} // namespace copylift

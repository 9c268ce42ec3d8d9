// A swizzle of shared addresses, for tiles that are reached through pointers or integers and so can have no view.
//
// The 16-byte chunks of each 128-byte line trade places, by an exclusive or with some higher bits of the address. The
// kernel computes its addresses as before, and every access passes through address() or element() last. So this is
// right for any address and takes no more memory, as long as the memory is whole lines and no access crosses a chunk.
#pragma once

#include "base.h"

namespace copylift
{

// Bits bits of the address, from bit First up, choose a line's order. With none, nothing moves. If Granule is not 0 the
// memory is dynamic, and is swizzled only where the launch passes a multiple of that many bytes.
template <int First, int Bits, unsigned Granule = 0> struct address_swizzle {
    static constexpr unsigned period = 1u << (First + Bits);

    // `stepped` is a hint: about how many of the address's bytes come from unrolled loops. Any value gives the same
    // result, but with the right one those iterations share one swizzle and differ by constants.
    template <class Integer, class = decltype(Integer() % 1)>
    static COPYLIFT_DEVICE Integer address(Integer logical, unsigned stepped = 0)
    {
        const Integer whole_periods = static_cast<Integer>(stepped / period * period), rest = logical - whole_periods;
        return Bits ? (rest ^ static_cast<Integer>(phase(static_cast<unsigned>(rest)))) + whole_periods : logical;
    }

    template <class Element> static COPYLIFT_DEVICE Element *address(Element *logical, unsigned stepped = 0)
    {
        const unsigned shared = detail::address_in_shared((const void *)logical);
        return Bits ? (Element *)detail::pointer_to_shared(address(shared, stepped)) : logical;
    }

    template <class Element> static COPYLIFT_DEVICE Element &element(Element &logical, unsigned stepped = 0)
    {
        return *address(__builtin_addressof(logical), stepped);
    }

    // As a tile's swizzle, it leaves the columns where they are.
    static constexpr int unit = 1, phases = Bits ? 8 : 1;

    static COPYLIFT_DEVICE int moved(unsigned, int column)
    {
        return column;
    }

  private:
    static COPYLIFT_DEVICE unsigned chunk_bits()
    {
        extern __shared__ __align__(16) char copylift_swizzled_lines[];
        constexpr unsigned all = ((1u << (Bits < 3 ? Bits : 3)) - 1) << 4;
        if (!Granule)
            return all;
        const unsigned left_over = detail::address_in_shared(copylift_swizzled_lines) % 128 |
                                   detail::has_partial_line() |
                                   detail::dynamic_shared_bytes() % (Granule ? Granule : 1);
        // With a comparison, nvcc would repeat the test at each access for sm_90.
        return static_cast<unsigned>(detail::computed_once((left_over - 1) >> 24 & all));
    }

    // Bits beyond three are added to the first three, which suits tiles with rows of several lengths.
    static COPYLIFT_DEVICE unsigned phase(unsigned at)
    {
        return (Bits > 3 ? (at & (period - (1u << First))) * 9 >> (First - 1) : at >> (First - 4)) & chunk_bits();
    }
};

} // namespace copylift

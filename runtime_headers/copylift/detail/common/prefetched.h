// Registers that hold one load's values for a loop's next iteration.
//
//   prefetched<> a_next;
//   a_next.load(a[0]);
//   for (k = 0; k < n; k++) {
//       tile[t] = 2 * a_next.take(a[k]);       the value loaded ahead, so a[k] itself is not read
//       __syncthreads();
//       if (k + 1 < n) a_next.load(a[k + 1]);  in flight during the compute
//       ...
//   }
//
// Each take needs a load of the same element before it. A load in one or two inner loops passes their iteration
// numbers. What does not fit, by its type or by those numbers, is read by the take, so no constant or type can make it
// wrong.
#pragma once

#include "element.h"

namespace copylift
{
namespace detail
{

// Only the bytes that are used become registers.
constexpr int largest_prefetched = 64;

template <class Element> struct unqualified {
    typedef Element type;
};
template <class Element> struct unqualified<const Element> : unqualified<Element> {
};

template <class Element> __host__ __device__ Element &some();

template <class Element, class Valid = int> struct fits_registers : flag<false> {
};
template <class Element>
struct fits_registers<Element, decltype(void(detail::some<Element>() = detail::some<const Element>()), 0)>
    : flag<is_plain<Element>::value && sizeof(Element) <= largest_prefetched && alignof(Element) <= 16> {
};

// What a helper is handed when its caller has a loop around it. The helper numbers only its own loop.
template <class Registers> struct prefetched_part {
    Registers &registers;
    unsigned outer, inner;

    template <class Element> COPYLIFT_DEVICE Element &load(Element &element, unsigned own = 0)
    {
        return registers.load(element, outer, inner + own);
    }

    template <class Element> COPYLIFT_DEVICE Element &take(Element &element, unsigned own = 0)
    {
        return registers.take(element, outer, inner + own);
    }

    COPYLIFT_DEVICE bool has_room(unsigned own) const
    {
        return registers.has_room(0, own);
    }

    COPYLIFT_DEVICE prefetched_part at(unsigned own) const
    {
        return {registers, outer, own};
    }
};

} // namespace detail

template <long long Outer = 1, long long Inner = 1> class prefetched
{
  public:
    // Unless `runs_ahead`, nothing need be loaded: every take reads its element.
    COPYLIFT_DEVICE explicit prefetched(bool runs_ahead = true) : is_ahead(runs_ahead)
    {
    }

    template <class Element> COPYLIFT_DEVICE Element &load(Element &element, unsigned outer = 0, unsigned inner = 0)
    {
        return load_if(fits<Element>(), element, slot_of(outer, inner));
    }

    template <class Element> COPYLIFT_DEVICE Element &take(Element &element, unsigned outer = 0, unsigned inner = 0)
    {
        return take_if(fits<Element>(), element, slot_of(outer, inner));
    }

    // False from the first iteration whose take will read its element, so that the loads may stop there.
    COPYLIFT_DEVICE bool has_room(unsigned outer, unsigned inner = 0) const
    {
        return (!outer || outer < Outer) && (!inner || inner < Inner);
    }

    COPYLIFT_DEVICE detail::prefetched_part<prefetched> at(unsigned outer, unsigned inner = 0)
    {
        return {*this, outer, inner};
    }

  private:
    template <class Element> using fits = detail::fits_registers<typename detail::unqualified<Element>::type>;
    static constexpr unsigned slots = Outer > 0 && Inner > 0 && Outer *Inner <= 64 ? Outer *Inner : 1;

    static COPYLIFT_DEVICE unsigned slot_of(unsigned outer, unsigned inner)
    {
        return outer < Outer && inner < Inner ? outer * static_cast<unsigned>(Inner) + inner : slots;
    }

    template <class Element> COPYLIFT_DEVICE typename detail::unqualified<Element>::type &held(unsigned slot)
    {
        return *reinterpret_cast<typename detail::unqualified<Element>::type *>(&values[slot]);
    }

    // An array stays in registers only if its indices are constants, so the slot is searched for. A source that
    // is not const could pick an operator= template over the trivial one.
    template <class Element> COPYLIFT_DEVICE Element &load_if(detail::flag<true>, Element &element, unsigned wanted)
    {
#pragma unroll
        for (unsigned slot = 0; slot < slots; slot++)
            if (slot == wanted)
                held<Element>(slot) = static_cast<const Element &>(element);
        return element;
    }

    template <class Element> COPYLIFT_DEVICE Element &take_if(detail::flag<true>, Element &element, unsigned wanted)
    {
        if (is_ahead && wanted < slots) {
#pragma unroll
            for (unsigned slot = 0; slot < slots; slot++)
                if (slot == wanted)
                    held<Element>(slots) = static_cast<const Element &>(held<Element>(slot));
        } else {
            held<Element>(slots) = static_cast<const Element &>(element);
        }
        return held<Element>(slots);
    }

    template <class Element> COPYLIFT_DEVICE Element &load_if(detail::flag<false>, Element &element, unsigned)
    {
        return element;
    }

    template <class Element> COPYLIFT_DEVICE Element &take_if(detail::flag<false>, Element &element, unsigned)
    {
        return element;
    }

    detail::raw_bytes<detail::largest_prefetched, 16> values[slots + 1]; // the last is what a take returns
    bool is_ahead;
};

} // namespace copylift

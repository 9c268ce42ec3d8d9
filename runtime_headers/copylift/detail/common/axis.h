// What tensor maps and packed operands have in common.
#pragma once

#include "base.h"

#ifndef COPYLIFT_DEVICE_ONLY
#include "range.h"

namespace copylift
{

// One dimension of a tensor: the bytes between neighbours, and the coordinates at which boxes start.
struct axis {
    range stride, starts;
    bool is_bounded = false, clips_below = false;
    range extent = 0;

    axis(range stride_bytes, range box_starts) : stride(stride_bytes), starts(box_starts)
    {
    }

    // The kernel's guard stops at this coordinate.
    axis ending_at(range bound) const
    {
        axis bounded = *this;
        bounded.is_bounded = true;
        bounded.extent = bound;
        return bounded;
    }

    // And it keeps out negative ones.
    axis starting_at_zero() const
    {
        axis bounded = *this;
        bounded.clips_below = true;
        return bounded;
    }
};

namespace detail
{

constexpr double index_limit = 2147483647;

constexpr int product()
{
    return 1;
}

template <class... Rest> constexpr int product(int first, Rest... rest)
{
    return first * product(rest...);
}

} // namespace detail

} // namespace copylift
#endif

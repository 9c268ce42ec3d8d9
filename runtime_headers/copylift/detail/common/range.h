// Ranges: the values that an integer can take in one block or one launch. They err towards wider.
//
// Every thread of a kernel may work some out, so they are integers, and most of their tests fold away. A product is at
// most `largest_exact` in size or else `unbounded`. The gap between those is so wide that a sum of a few hundred
// neither overflows nor brings an unbounded end back among the exact ones.
#pragma once

#include "base.h"

#define COPYLIFT_ANYWHERE __host__ __device__ __forceinline__

namespace copylift
{

namespace detail
{

constexpr long long largest_exact = 1LL << 44, unbounded = 1LL << 54;

template <class Number> COPYLIFT_ANYWHERE Number lesser(Number first, Number second)
{
    return first < second ? first : second;
}

template <class Number> COPYLIFT_ANYWHERE Number greater(Number first, Number second)
{
    return first < second ? second : first;
}

// An unsigned argument this large may stand for a negative number.
template <class Integer> COPYLIFT_ANYWHERE bool has_top_bit(Integer)
{
    return false;
}

COPYLIFT_ANYWHERE bool has_top_bit(unsigned long value)
{
    return static_cast<long long>(value) < 0;
}

COPYLIFT_ANYWHERE bool has_top_bit(unsigned long long value)
{
    return static_cast<long long>(value) < 0;
}

// value * factor for a factor that is not negative, or unbounded if that is too large.
COPYLIFT_ANYWHERE long long scaled_value(long long value, long long factor)
{
    const long long size = value < 0 ? -value : value;
    const bool fits = !((size | factor) >> 31) || !(size >> 45 | factor >> 17) || !(size >> 17 | factor >> 45);
    if (fits && size * factor <= largest_exact)
        return value * factor;
    return !size || !factor ? 0 : value < 0 ? -unbounded : unbounded;
}

COPYLIFT_ANYWHERE bool is_exact(long long end)
{
    return end > -unbounded / 2 && end < unbounded / 2;
}

} // namespace detail

// Its operators are friends, so that they are no candidates for other types that convert to integers.
struct range {
    long long lowest, highest;

    COPYLIFT_ANYWHERE range(long long lowest_value, long long highest_value)
        : lowest(lowest_value), highest(highest_value)
    {
    }

    template <class Integer>
    COPYLIFT_ANYWHERE range(Integer value) : lowest(static_cast<long long>(value)), highest(lowest)
    {
        if (detail::has_top_bit(value) || lowest < -detail::largest_exact || lowest > detail::largest_exact)
            lowest = -detail::unbounded, highest = detail::unbounded;
    }

    friend COPYLIFT_ANYWHERE range operator+(range first, range second)
    {
        return {first.lowest + second.lowest, first.highest + second.highest};
    }

    friend COPYLIFT_ANYWHERE range operator-(range first, range second)
    {
        return {first.lowest - second.highest, first.highest - second.lowest};
    }

    friend COPYLIFT_ANYWHERE range operator|(range first, range second)
    {
        return {detail::lesser(first.lowest, second.lowest), detail::greater(first.highest, second.highest)};
    }

    friend COPYLIFT_ANYWHERE range operator*(range first, range second)
    {
        return second.lowest >= 0  ? first.scaled_by(second)
               : first.lowest >= 0 ? second.scaled_by(first)
                                   : range(-detail::unbounded, detail::unbounded);
    }

  private:
    COPYLIFT_ANYWHERE range scaled_by(range factor) const
    {
        const long long low = detail::scaled_value(lowest, lowest < 0 ? factor.highest : factor.lowest);
        const long long high = detail::scaled_value(highest, highest < 0 ? factor.lowest : factor.highest);
        return {detail::lesser(low, +detail::largest_exact), detail::greater(high, -detail::largest_exact)};
    }
};

// Signed and unsigned division agree only on natural numbers, so any other operand gives any result.
COPYLIFT_ANYWHERE range quotient_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 1)
        return range(-detail::unbounded, detail::unbounded);
    typedef unsigned long long natural;
    const long long lowest = natural(first.lowest) / natural(second.highest);
    const long long highest = natural(first.highest) / natural(second.lowest);
    return {lowest, detail::is_exact(first.highest) ? highest : detail::unbounded};
}

COPYLIFT_ANYWHERE range remainder_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 1)
        return range(-detail::unbounded, detail::unbounded);
    if (first.lowest == first.highest && second.lowest == second.highest)
        return {first.lowest % second.lowest, first.lowest % second.lowest};
    return {0, detail::lesser(first.highest, second.highest - 1)};
}

// Any value & mask. A negative mask keeps the high bits.
COPYLIFT_ANYWHERE range masked_by(range mask)
{
    return mask.lowest < 0 ? range(-detail::unbounded, detail::unbounded) : range(0, mask.highest);
}

COPYLIFT_ANYWHERE range least_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 0)
        return first | second;
    return {detail::lesser(first.lowest, second.lowest), detail::lesser(first.highest, second.highest)};
}

COPYLIFT_ANYWHERE range greatest_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 0)
        return first | second;
    return {detail::greater(first.lowest, second.lowest), detail::greater(first.highest, second.highest)};
}

// The value of an integer of 32 bits or more, which may have wrapped if it left this part of its range.
COPYLIFT_ANYWHERE range as_signed(range value)
{
    return value.lowest >= -(1LL << 31) && value.highest < 1LL << 31 ? value
                                                                     : range(-detail::unbounded, detail::unbounded);
}

COPYLIFT_ANYWHERE range as_unsigned(range value)
{
    return value.lowest >= 0 && value.highest < 1LL << 31 ? value : range(0, detail::unbounded);
}

// What the guards `value < bound` and `value >= bound` let through.
COPYLIFT_ANYWHERE range kept_below(range value, range bound)
{
    return {value.lowest, detail::greater(value.lowest, detail::lesser(value.highest, bound.highest - 1))};
}

COPYLIFT_ANYWHERE range kept_from(range value, range bound)
{
    return {detail::lesser(value.highest, detail::greater(value.lowest, bound.lowest)), value.highest};
}

// Whether two stretches of bytes, each given by its ends' offsets from a pointer, have none in common.
COPYLIFT_ANYWHERE bool never_meet(const volatile void *first, range first_bytes, const volatile void *second,
                                  range second_bytes)
{
    // An offset beyond any address space may stand for a negative one.
    const range offsets = first_bytes | second_bytes;
    const long long distance = reinterpret_cast<size_t>(second) - reinterpret_cast<size_t>(first);
    return detail::is_exact(offsets.lowest) && detail::is_exact(offsets.highest) &&
           (first_bytes.highest - second_bytes.lowest <= distance ||
            distance <= first_bytes.lowest - second_bytes.highest);
}

// The same for two ranges of indices.
template <class First, class Second>
COPYLIFT_ANYWHERE bool elements_never_meet(const volatile First *first, range first_indices,
                                           const volatile Second *second, range second_indices)
{
    return never_meet(first, (first_indices + range(0, 1)) * sizeof(First), second,
                      (second_indices + range(0, 1)) * sizeof(Second));
}

// Whether a comparison holds for all values of its two sides.
COPYLIFT_ANYWHERE bool all_at_most(range low, range high)
{
    return detail::is_exact(low.highest) && detail::is_exact(high.lowest) && low.highest <= high.lowest;
}

COPYLIFT_ANYWHERE bool all_below(range low, range high)
{
    return all_at_most(low + 1, high);
}

// True only for one value.
COPYLIFT_ANYWHERE bool is_positive(range value)
{
    return value.lowest > 0 && value.lowest == value.highest;
}

// 0 to count - 1.
COPYLIFT_ANYWHERE range indices_below(range count)
{
    return {0, detail::greater(count.highest - 1, 0LL)};
}

// The iterations of a loop, counted from 0, that covers `distance` by `step`.
COPYLIFT_ANYWHERE range trips_over(range distance, range step)
{
    return {0, quotient_of(indices_below(distance), {step.lowest, step.lowest}).highest};
}

COPYLIFT_ANYWHERE range any_trip()
{
    return {0, detail::unbounded};
}

} // namespace copylift

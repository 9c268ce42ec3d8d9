// Ranges: the values that an integer takes in one launch, worked out on the host. They err towards wider.
#pragma once

namespace copylift
{

namespace detail
{

constexpr double unbounded = 1e30, largest_exact = 1e15;

} // namespace detail

// Doubles are exact far beyond any size that a descriptor accepts, and do not overflow.
struct range {
    double lowest, highest;

    range(double lowest_value, double highest_value) : lowest(lowest_value), highest(highest_value)
    {
    }

    template <class Integer> range(Integer value) : range(static_cast<double>(value), static_cast<double>(value))
    {
        // It has lost its low bits, which a difference would need.
        if (Integer(0.5) == 0 && (lowest > detail::largest_exact || lowest < -detail::largest_exact))
            *this = range(-detail::unbounded, detail::unbounded);
    }
};

namespace detail
{

inline double lesser(double first, double second)
{
    return first < second ? first : second;
}

inline double greater(double first, double second)
{
    return first < second ? second : first;
}

inline double rounded_down(double value)
{
    return value > 1e18 ? value : static_cast<double>(static_cast<long long>(value));
}

} // namespace detail

inline range operator+(range first, range second)
{
    return {first.lowest + second.lowest, first.highest + second.highest};
}

inline range operator-(range first, range second)
{
    return {first.lowest - second.highest, first.highest - second.lowest};
}

inline range operator|(range first, range second)
{
    return {detail::lesser(first.lowest, second.lowest), detail::greater(first.highest, second.highest)};
}

inline range operator*(range first, range second)
{
    return range(first.lowest * second.lowest) | range(first.lowest * second.highest) |
           range(first.highest * second.lowest) | range(first.highest * second.highest);
}

// Signed and unsigned division agree only on natural numbers, so any other operand gives any result.
inline range quotient_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 1)
        return {-detail::unbounded, detail::unbounded};
    return {detail::rounded_down(first.lowest / second.highest), detail::rounded_down(first.highest / second.lowest)};
}

inline range remainder_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 1)
        return {-detail::unbounded, detail::unbounded};
    if (first.lowest == first.highest && second.lowest == second.highest)
        return first - quotient_of(first, second) * second;
    return {0, detail::lesser(first.highest, second.highest - 1)};
}

inline range least_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 0)
        return first | second;
    return {detail::lesser(first.lowest, second.lowest), detail::lesser(first.highest, second.highest)};
}

inline range greatest_of(range first, range second)
{
    if (first.lowest < 0 || second.lowest < 0)
        return first | second;
    return {detail::greater(first.lowest, second.lowest), detail::greater(first.highest, second.highest)};
}

// The value of an integer of 32 bits or more, which may have wrapped if it left this part of its range.
inline range as_signed(range value)
{
    const bool fits = value.lowest >= -2147483648.0 && value.highest < 2147483648.0;
    return fits ? value : range(-detail::unbounded, detail::unbounded);
}

inline range as_unsigned(range value)
{
    return value.lowest >= 0 && value.highest < 2147483648.0 ? value : range(0, detail::unbounded);
}

// What the guards `value < bound` and `value >= bound` let through.
inline range kept_below(range value, range bound)
{
    return {value.lowest, detail::greater(value.lowest, detail::lesser(value.highest, bound.highest - 1))};
}

inline range kept_from(range value, range bound)
{
    return {detail::lesser(value.highest, detail::greater(value.lowest, bound.lowest)), value.highest};
}

// Whether two stretches of bytes, each given by its ends' offsets from a pointer, have none in common.
inline bool never_meet(const volatile void *first, range first_bytes, const volatile void *second, range second_bytes)
{
    // An offset beyond any address space may stand for a negative one.
    const range offsets = first_bytes | second_bytes;
    if (!(offsets.lowest > -detail::largest_exact && offsets.highest < detail::largest_exact))
        return false;
    const double distance =
        static_cast<double>(static_cast<long long>(reinterpret_cast<size_t>(second) - reinterpret_cast<size_t>(first)));
    return first_bytes.highest <= distance + second_bytes.lowest ||
           distance + second_bytes.highest <= first_bytes.lowest;
}

// True only for one value.
inline bool is_positive(range value)
{
    return value.lowest > 0 && value.lowest == value.highest;
}

// 0 to count - 1.
inline range indices_below(range count)
{
    return {0, detail::greater(count.highest - 1, 0)};
}

// The trips of a loop, counted from 0, that covers `distance` by `step`.
inline range trips_over(range distance, range step)
{
    return step.lowest < 1
               ? range(0, detail::unbounded)
               : indices_below(quotient_of(range(detail::greater(distance.highest, 0)) + step.lowest - 1, step.lowest));
}

inline range any_trip()
{
    return {0, detail::unbounded};
}

} // namespace copylift

// Several copies by one thread, made as one where their elements turn out to be adjacent and aligned.
#pragma once

#include "element.h"

namespace copylift
{
namespace detail
{

template <class To, class From> COPYLIFT_DEVICE bool are_adjacent(To &, From &)
{
    return true;
}

template <class To, class From, class NextTo, class NextFrom, class... Rest>
COPYLIFT_DEVICE bool are_adjacent(To &to, From &from, NextTo &next_to, NextFrom &next_from, Rest &...rest)
{
    return same<To, NextTo>::value && same<From, NextFrom>::value &&
           static_cast<const volatile void *>(__builtin_addressof(to) + 1) == __builtin_addressof(next_to) &&
           static_cast<const volatile void *>(__builtin_addressof(from) + 1) == __builtin_addressof(next_from) &&
           detail::are_adjacent(next_to, next_from, rest...);
}

COPYLIFT_DEVICE void copy_each(bool)
{
}

template <class To, class From, class... Rest>
COPYLIFT_DEVICE void copy_each(bool proved, To &to, From &from, Rest &...rest)
{
    copylift::copy_async_if(proved, to, from);
    detail::copy_each(proved, rest...);
}

template <int Bytes, int Width, class To, class From, class... Rest>
COPYLIFT_DEVICE bool try_as_one(flag<true>, To &to, From &from, Rest &...rest)
{
    char *const first = reinterpret_cast<char *>(__builtin_addressof(to));
    const char *const source = reinterpret_cast<const char *>(__builtin_addressof(from));
    if ((detail::address_in_shared(first) | reinterpret_cast<size_t>(source)) % Width ||
        !detail::are_adjacent(to, from, rest...))
        return false;
#pragma unroll
    for (int offset = 0; offset < Bytes; offset += Width)
        detail::start_copy<Width>(first + offset, source + offset, true);
    return true;
}

template <int Bytes, int Width, class... Operands> COPYLIFT_DEVICE bool try_as_one(flag<false>, Operands &...)
{
    return false;
}

} // namespace detail

// copy_async_if on each pair of operands, with up to 16 bytes an instruction.
template <class To, class From, class... Rest>
COPYLIFT_DEVICE void copy_neighbours_if(bool proved, To &to, From &from, Rest &...rest)
{
    constexpr int bytes = sizeof(To) * (1 + sizeof...(Rest) / 2), width = (bytes & -bytes) < 16 ? bytes & -bytes : 16;
    typedef detail::flag<detail::is_byte_copy<To, From>::value && width >= 4> can_merge;
    if (!proved || !detail::try_as_one<bytes, width>(can_merge(), to, from, rest...))
        detail::copy_each(proved, to, from, rest...);
}

template <class... Operands> COPYLIFT_DEVICE void copy_neighbours(Operands &...operands)
{
    copylift::copy_neighbours_if(true, operands...);
}

} // namespace copylift

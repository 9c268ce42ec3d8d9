// Element copies by direct-to-LDS loads. On other hardware they are those of element.h.
#pragma once

#include "../common/element.h"

namespace copylift
{
namespace detail
{

// An element is one slot of a direct-to-LDS load.
template <class To, class From>
struct is_lds_load : flag<COPYLIFT_LDS_LOAD_BYTES && keeps_bytes<To, From>::value && alignof(To) == sizeof(To) &&
                          (sizeof(To) == 4 || sizeof(To) == COPYLIFT_LDS_LOAD_BYTES)> {
};

template <class Element> COPYLIFT_DEVICE void start_by_wave(Element *to, const void *from, int *issued)
{
#if COPYLIFT_LDS_LOAD_BYTES
    start_lds_load<sizeof(Element)>(detail::address_in_shared(to) - lane_in_wave() * unsigned(sizeof(Element)), from);
    if (issued)
        ++*issued;
#else
    (void)to, (void)from, (void)issued;
#endif
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_by_wave(flag<true>, int *issued, To &to, From *from, bool wanted, const Fill &fill)
{
    if (wanted)
        detail::start_by_wave(__builtin_addressof(to), from, issued);
    else
        to = detail::converted<To>(fill, 0);
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_by_wave(flag<false>, int *, To &to, From *from, bool wanted, const Fill &fill)
{
    detail::copy_element(flag<is_async_copy<To, From>::value>(), to, from, wanted, fill);
}

template <class To, class From> COPYLIFT_DEVICE void copy_by_wave(flag<true>, int *issued, To &to, From &from)
{
    detail::start_by_wave(__builtin_addressof(to), __builtin_addressof(from), issued);
}

template <class To, class From> COPYLIFT_DEVICE void copy_by_wave(flag<false>, int *, To &to, From &from)
{
    detail::copy_element(flag<is_async_copy<To, From>::value>(), to, from);
}

} // namespace detail

// Promises that the lanes of each wave of 64 store to consecutive slots, as AMD's direct-to-LDS loads need. Given a
// pipeline, it counts the copy for that pipeline's waits.
struct by_wave {
    int *issued;

    COPYLIFT_DEVICE by_wave() : issued(nullptr)
    {
    }

    template <class Pipeline> COPYLIFT_DEVICE explicit by_wave(Pipeline &pipe) : issued(pipe.issue_count())
    {
    }
};

template <class To, class From> COPYLIFT_DEVICE void copy_async(by_wave lanes, To &to, From &from)
{
    detail::copy_by_wave(detail::flag<detail::is_lds_load<To, From>::value>(), lanes.issued, to, from);
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_async(by_wave lanes, To &to, From *from, bool wanted, const Fill fill)
{
    detail::copy_by_wave(detail::flag<detail::is_lds_load<To, From>::value>(), lanes.issued, to, from, wanted, fill);
}

template <class To, class From> COPYLIFT_DEVICE void copy_async_if(bool proved, by_wave lanes, To &to, From &from)
{
    if (__builtin_expect(proved, 1))
        copylift::copy_async(lanes, to, from);
    else
        to = from;
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_async_if(bool proved, by_wave lanes, To &to, From *from, bool wanted, const Fill fill)
{
    if (__builtin_expect(proved, 1))
        copylift::copy_async(lanes, to, from, wanted, fill);
    else
        detail::assign_either(to, from, wanted, fill, 0);
}

} // namespace copylift

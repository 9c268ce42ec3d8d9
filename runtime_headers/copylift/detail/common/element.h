// Copies of one element by one thread.
//
// Elements have the user's types, here and in the other parts. Calls are qualified so that they find none of the user's
// functions, and `&` is avoided since it may be overloaded.
#pragma once

#include "base.h"

struct __half;
struct __half2;
#ifdef __HIP__
struct __hip_bfloat16;
struct __hip_bfloat162;
template <class Element, unsigned Count> struct HIP_vector_type;
#else // portable code defines these two as names for HIP's types
struct __nv_bfloat16;
struct __nv_bfloat162;
#endif

namespace copylift
{
namespace detail
{

template <bool Value> struct flag {
    static constexpr bool value = Value;
};

// Names Type if the condition holds and `Valid` is well formed.
template <bool Holds, class Type, class Valid> struct only_if {
};
template <class Type, class Valid> struct only_if<true, Type, Valid> {
    typedef Type type;
};

template <class Type> struct is_record : flag<__is_class(Type) || __is_union(Type)> {
};

template <class Pointer, Pointer Function> struct function_tag {
};

template <class First, class Second> struct same : flag<false> {
};
template <class First> struct same<First, First> : flag<true> {
};

// Types that differ only in qualifiers or sign assign their bits unchanged.
template <class Element> struct bits_of {
    typedef Element type;
};
template <class Element> struct bits_of<const Element> : bits_of<Element> {
};
template <> struct bits_of<signed char> : bits_of<char> {
};
template <> struct bits_of<unsigned char> : bits_of<char> {
};
template <> struct bits_of<unsigned short> : bits_of<short> {
};
template <> struct bits_of<unsigned> : bits_of<int> {
};
template <> struct bits_of<unsigned long> : bits_of<long> {
};
template <> struct bits_of<unsigned long long> : bits_of<long long> {
};

template <class Element> struct is_plain : flag<__is_trivially_copyable(Element)> {
};
template <class Element> struct is_plain<volatile Element> : flag<false> {
};
template <> struct is_plain<__half> : flag<true> {
};
template <> struct is_plain<__half2> : flag<true> {
};
#ifdef __HIP__
template <> struct is_plain<__hip_bfloat16> : flag<true> {
};
template <> struct is_plain<__hip_bfloat162> : flag<true> {
};
template <class Element, unsigned Count> struct is_plain<HIP_vector_type<Element, Count>> : flag<true> {
};
#else
template <> struct is_plain<__nv_bfloat16> : flag<true> {
};
template <> struct is_plain<__nv_bfloat162> : flag<true> {
};
#endif

// Whether assigning a From to a To is a copy of bytes.
template <class To, class From>
struct keeps_bytes
    : flag<is_plain<To>::value && same<typename bits_of<To>::type, typename bits_of<From>::type>::value> {
};

// And one that each lane of this architecture can make asynchronously, to any slot.
template <class To, class From> struct is_byte_copy : flag<COPYLIFT_HAS_ASYNC && keeps_bytes<To, From>::value> {
};

template <class To, class From> struct is_async_copy : flag<is_byte_copy<To, From>::value && alignof(To) >= 4> {
};

template <class Element> COPYLIFT_DEVICE void start_element(Element *to, const void *from, bool wanted)
{
    constexpr int piece = alignof(Element) < 16 ? alignof(Element) : 16;
#pragma unroll
    for (int offset = 0; offset < static_cast<int>(sizeof(Element)); offset += piece)
        detail::start_copy<piece>(reinterpret_cast<char *>(to) + offset, static_cast<const char *>(from) + offset,
                                  wanted);
}

template <int Bytes> COPYLIFT_DEVICE void copy_bytes(void *to, const void *from)
{
#ifdef __HIP__
    __builtin_memcpy(to, from, Bytes); // HIP's own memcpy is a loop
#else
    memcpy(to, from, Bytes);
#endif
}

template <class To> COPYLIFT_DEVICE void take_implicitly(const To &)
{
}

// A fill as the original's assignment converted it. A cast could pick an explicit constructor over the implicit one, so
// it serves only for numbers, where it is the same and draws no warning, and for types that have no implicit one.
template <class To, class Fill>
COPYLIFT_DEVICE auto converted(const Fill &fill, int) ->
    typename only_if<is_record<To>::value, To, decltype(detail::take_implicitly<To>(fill))>::type
{
    return fill;
}

template <class To, class Fill>
COPYLIFT_DEVICE auto converted(const Fill &fill, long) -> decltype(static_cast<To>(fill))
{
    return static_cast<To>(fill);
}

#ifndef __HIP__
// CUDA converts an int to bfloat16 by a dozen instructions that the compiler cannot fold, even for 0.
template <class To>
COPYLIFT_DEVICE auto converted(const int &fill, int) ->
    typename only_if<same<To, __nv_bfloat16>::value, To, decltype(detail::take_implicitly<To>(fill))>::type
{
    const unsigned short no_bits = 0;
    To zero;
    detail::copy_bytes<sizeof no_bits>(__builtin_addressof(zero), &no_bits);
    return fill ? static_cast<To>(fill) : zero;
}
#endif

// Folds to a constant when the value is one.
template <class Element> COPYLIFT_DEVICE bool is_all_zeros(const Element &value)
{
    unsigned words[sizeof(Element) / 4], any = 0;
    detail::copy_bytes<sizeof words>(words, __builtin_addressof(value));
#pragma unroll
    for (unsigned word = 0; word < sizeof words / 4; word++)
        any |= words[word];
    return any == 0;
}

template <class To, class From> COPYLIFT_DEVICE void copy_element(flag<true>, To &to, From &from)
{
    detail::start_element(__builtin_addressof(to), __builtin_addressof(from), true);
}

template <class To, class From> COPYLIFT_DEVICE void copy_element(flag<false>, To &to, From &from)
{
    to = from;
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_element(flag<true>, To &to, From *from, bool wanted, const Fill &fill)
{
    const To filled = detail::converted<To>(fill, 0);
    if (detail::is_all_zeros(filled) || wanted)
        detail::start_element(__builtin_addressof(to), from, wanted);
    else
        to = filled;
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE auto assign_either(To &to, From *from, bool wanted, const Fill &fill, int)
    -> decltype(void(wanted ? *from : fill))
{
    to = wanted ? *from : fill;
}

// For types such as __half and int, which have no common type. The source then had an if.
template <class To, class From, class Fill>
COPYLIFT_DEVICE void assign_either(To &to, From *from, bool wanted, const Fill &fill, long)
{
    if (wanted)
        to = *from;
    else
        to = detail::converted<To>(fill, 0);
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_element(flag<false>, To &to, From *from, bool wanted, const Fill &fill)
{
    detail::assign_either(to, from, wanted, fill, 0);
}

} // namespace detail

// to = from. It is a plain assignment if that converts, or if the type is aligned to less than 4 bytes.
template <class To, class From> COPYLIFT_DEVICE void copy_async(To &to, From &from)
{
    detail::copy_element(detail::flag<detail::is_async_copy<To, From>::value>(), to, from);
}

// to = wanted ? *from : fill.
template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_async(To &to, From *from, bool wanted, const Fill fill)
{
    detail::copy_element(detail::flag<detail::is_async_copy<To, From>::value>(), to, from, wanted, fill);
}

// The same two, where the proof holds only under a condition. If it fails, they are plain assignments.
template <class To, class From> COPYLIFT_DEVICE void copy_async_if(bool proved, To &to, From &from)
{
    if (proved)
        copylift::copy_async(to, from);
    else
        to = from;
}

template <class To, class From, class Fill>
COPYLIFT_DEVICE void copy_async_if(bool proved, To &to, From *from, bool wanted, const Fill fill)
{
    if (proved)
        copylift::copy_async(to, from, wanted, fill);
    else
        detail::assign_either(to, from, wanted, fill, 0);
}

// A volatile destination, where a block barrier lies between the copy and every read.
template <class Element> COPYLIFT_DEVICE Element &without_volatile(volatile Element &element)
{
    return const_cast<Element &>(element);
}

namespace detail
{
// Behind a closed gate the numbers may be any: 0, or the size of a float3 as the alignment.
template <int Size, int Alignment> struct alignas(Alignment > 0 ? Alignment & -Alignment : 1) raw_bytes {
    unsigned char bytes[Size > 0 ? Size : 1];
};
} // namespace detail

// Either end of a copy of bytes whose types differ, or that memcpy made.
template <int Size, int Alignment>
COPYLIFT_DEVICE detail::raw_bytes<Size, Alignment> &bytes_at(const volatile void *first)
{
    return *static_cast<detail::raw_bytes<Size, Alignment> *>(const_cast<void *>(first));
}

// For `#pragma unroll` on a short loop of copies. Plain loads overlap only if it is unrolled; asynchronous ones do
// anyway, and the addresses of an unrolled loop would take up registers all through the kernel.
constexpr int unrolled_copies = COPYLIFT_HAS_ASYNC || COPYLIFT_LDS_LOAD_BYTES != 0 ? 1 : 4;

// Parts of such conditions.
template <class First, class Second> __host__ __device__ constexpr bool same_type()
{
    return detail::same<const First, const Second>::value;
}

namespace detail
{
template <class... Known> struct type_list {
    template <class Type> struct has : flag<false> {
    };
};

template <class First, class... Rest> struct type_list<First, Rest...> {
    template <class Type>
    struct has : flag<same<const Type, const First>::value || type_list<Rest...>::template has<Type>::value> {
    };
};
} // namespace detail

template <class Type> __host__ __device__ constexpr bool is_arithmetic()
{
    return detail::type_list<bool, char, signed char, unsigned char, short, unsigned short, int, unsigned, long,
                             unsigned long, long long, unsigned long long, float, double>::has<Type>::value;
}

template <class Type> __host__ __device__ constexpr bool is_floating()
{
    return detail::type_list<float, double>::has<Type>::value;
}

// The whole condition. Where it fails the kernel is still right, and the compiler warns that it is slower.
template <bool Condition> struct gate {
    static constexpr bool is_open = Condition;
};

#if (defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)) && !defined(COPYLIFT_QUIET)
template <> struct gate<false> {
    [[deprecated("copylift proved this kernel's asynchronous copies for other constants, so they are now plain copies. "
                 "Run copylift on the original source again, or define COPYLIFT_QUIET")]]
    static constexpr bool is_open = false;
};
#endif

// Host code may name a device function only as a template argument.
template <class Pointer, Pointer First, Pointer Second> __host__ __device__ constexpr bool same_function()
{
    return same_type<detail::function_tag<Pointer, First>, detail::function_tag<Pointer, Second>>();
}

constexpr unsigned any_size = 0;

COPYLIFT_DEVICE bool block_is(unsigned width, unsigned height = 1, unsigned depth = 1)
{
    return (!width || blockDim.x == width) && (!height || blockDim.y == height) && (!depth || blockDim.z == depth);
}

} // namespace copylift

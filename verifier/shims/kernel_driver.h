// Seeded buffers for --launch. A buffer converts to any pointer parameter, and the parameter's type
// decides how it is filled.

#include <cstdio>
#include <cstdlib>
#include <type_traits>
#include <vector>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define COPYLIFT_RUNTIME(name) hip##name
#else
#define COPYLIFT_RUNTIME(name) cuda##name
#endif

namespace copylift_driver
{

// A vector such as float4 is filled component by component, and an unknown struct as if it held floats.
template <class T, class = void> struct scalar_of {
    typedef
        typename std::conditional<std::is_constructible<T, float>::value && std::is_default_constructible<T>::value, T,
                                  typename std::conditional<sizeof(T) % 4 == 0, float, unsigned char>::type>::type type;
};
template <class T> struct scalar_of<T, decltype(void(sizeof(T::x)))> {
    typedef typename scalar_of<decltype(T::x)>::type type;
};
template <class T> struct scalar_of<T, typename std::enable_if<std::is_arithmetic<T>::value>::type> {
    typedef T type;
};

struct buffer {
    size_t count, offset; // in elements: the pointer is `offset` past the start of the allocation
    size_t skew;          // in bytes, past that
    size_t step;          // not zero for a ramp
    double low, high;     // high is less for the default range
    unsigned long long state;
    void *made;

    template <class T> operator T *()
    {
        typedef typename std::remove_cv<T>::type Plain;
        if (!made)
            make<typename std::conditional<std::is_void<Plain>::value, unsigned char, Plain>::type>();
        return static_cast<T *>(made);
    }

    template <class Scalar> Scalar draw()
    {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        const double unit = double(state >> 11) / double(1ull << 53);
        if (std::is_integral<Scalar>::value)
            return high < low ? Scalar(float(int(unit * 100))) : integer<Scalar>(unit, std::is_integral<Scalar>());
        return Scalar(float(high < low ? 2 * unit - 1 : low + unit * (high - low)));
    }

    template <class Scalar> Scalar integer(double unit, std::true_type)
    {
        return Scalar((long long)low + (long long)(unit * (high - low + 1)));
    }
    template <class Scalar> Scalar integer(double, std::false_type)
    {
        return Scalar();
    }

    template <class Scalar> Scalar ramp(long long position, std::true_type)
    {
        return Scalar(position * (long long)step);
    }
    template <class Scalar> Scalar ramp(long long, std::false_type)
    {
        return Scalar();
    }

    template <class T> void make()
    {
        typedef typename scalar_of<T>::type Scalar;
        const size_t bytes = (offset + count) * sizeof(T);
        std::vector<char> values(bytes + sizeof(Scalar));
        for (size_t at = 0; at < bytes; at += sizeof(Scalar)) {
            const long long position =
                (long long)(at / sizeof(Scalar)) - (long long)(offset * sizeof(T) / sizeof(Scalar));
            const Scalar value = step && std::is_integral<Scalar>::value
                                     ? ramp<Scalar>(position, std::is_integral<Scalar>())
                                     : draw<Scalar>();
            __builtin_memcpy(&values[at], &value, sizeof value);
        }
        if (COPYLIFT_RUNTIME(Malloc)(&made, skew + bytes) != COPYLIFT_RUNTIME(Success)) {
            std::fprintf(stderr, "cannot allocate a buffer of %zu bytes\n", bytes);
            std::exit(1);
        }
        made = static_cast<char *>(made) + skew;
        COPYLIFT_RUNTIME(Memcpy)(made, values.data(), bytes, COPYLIFT_RUNTIME(MemcpyHostToDevice));
        made = static_cast<T *>(made) + offset;
    }
};

} // namespace copylift_driver

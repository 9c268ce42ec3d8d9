// What the two 16-bit floating-point types have alike. `name` is the type as conversions spell it.
#pragma once

#define COPYLIFT_SMALL_ARITHMETIC(T)                                                                                   \
    __host__ __device__ T operator+(const T &, const T &);                                                             \
    __host__ __device__ T operator-(const T &, const T &);                                                             \
    __host__ __device__ T operator*(const T &, const T &);                                                             \
    __host__ __device__ T operator/(const T &, const T &);                                                             \
    __host__ __device__ T operator-(const T &);                                                                        \
    __host__ __device__ T &operator+=(T &, const T &);                                                                 \
    __host__ __device__ T &operator-=(T &, const T &);                                                                 \
    __host__ __device__ T &operator*=(T &, const T &);                                                                 \
    __host__ __device__ bool operator==(const T &, const T &);                                                         \
    __host__ __device__ bool operator<(const T &, const T &);                                                          \
    __host__ __device__ bool operator>(const T &, const T &);

#define COPYLIFT_SMALL_FLOAT(T, Pair, name)                                                                            \
    struct __align__(2) T {                                                                                            \
        T() = default;                                                                                                 \
        __host__ __device__ T(float);                                                                                  \
        __host__ __device__ T(double);                                                                                 \
        __host__ __device__ T(int);                                                                                    \
        __host__ __device__ operator float() const;                                                                    \
                                                                                                                       \
      protected:                                                                                                       \
        unsigned short __x;                                                                                            \
    };                                                                                                                 \
    struct __align__(4) Pair {                                                                                         \
        T x, y;                                                                                                        \
        Pair() = default;                                                                                              \
        __host__ __device__ Pair(const T &, const T &);                                                                \
    };                                                                                                                 \
    COPYLIFT_SMALL_ARITHMETIC(T)                                                                                       \
    COPYLIFT_SMALL_ARITHMETIC(Pair)                                                                                    \
    __host__ __device__ T __float2##name(float);                                                                       \
    __host__ __device__ T __float2##name##_rn(float);                                                                  \
    __host__ __device__ float __##name##2float(T);                                                                     \
    __host__ __device__ Pair __floats2##name##2_rn(float, float);                                                      \
    __host__ __device__ Pair __float2##name##2_rn(float);                                                              \
    __host__ __device__ float2 __##name##22float2(Pair);                                                               \
    __host__ __device__ float __low2float(Pair);                                                                       \
    __host__ __device__ float __high2float(Pair);                                                                      \
    __device__ T __hadd(T, T);                                                                                         \
    __device__ T __hmul(T, T);                                                                                         \
    __device__ T __hfma(T, T, T);                                                                                      \
    __device__ Pair __hadd2(Pair, Pair);                                                                               \
    __device__ Pair __hmul2(Pair, Pair);                                                                               \
    __device__ Pair __hfma2(Pair, Pair, Pair);

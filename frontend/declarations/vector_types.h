// Vector types, with the alignments that the CUDA Programming Guide lists under "Built-in Vector Types".
#pragma once

#define COPYLIFT_VECTORS(name, T)                                                                                      \
    struct name##1                                                                                                     \
    {                                                                                                                  \
        T x;                                                                                                           \
    };                                                                                                                 \
    struct __align__(2 * sizeof(T)) name##2                                                                            \
    {                                                                                                                  \
        T x, y;                                                                                                        \
    };                                                                                                                 \
    struct name##3                                                                                                     \
    {                                                                                                                  \
        T x, y, z;                                                                                                     \
    };                                                                                                                 \
    struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4                                                       \
    {                                                                                                                  \
        T x, y, z, w;                                                                                                  \
    };                                                                                                                 \
    __host__ __device__ name##1 make_##name##1(T);                                                                     \
    __host__ __device__ name##2 make_##name##2(T, T);                                                                  \
    __host__ __device__ name##3 make_##name##3(T, T, T);                                                               \
    __host__ __device__ name##4 make_##name##4(T, T, T, T);
COPYLIFT_VECTORS(char, signed char)
COPYLIFT_VECTORS(uchar, unsigned char)
COPYLIFT_VECTORS(short, short)
COPYLIFT_VECTORS(ushort, unsigned short)
COPYLIFT_VECTORS(int, int)
COPYLIFT_VECTORS(uint, unsigned)
COPYLIFT_VECTORS(long, long)
COPYLIFT_VECTORS(ulong, unsigned long)
COPYLIFT_VECTORS(longlong, long long)
COPYLIFT_VECTORS(ulonglong, unsigned long long)
COPYLIFT_VECTORS(float, float)
COPYLIFT_VECTORS(double, double)
#undef COPYLIFT_VECTORS

struct dim3 {
    unsigned x, y, z;
    __host__ __device__ constexpr dim3(unsigned vx = 1, unsigned vy = 1, unsigned vz = 1) : x(vx), y(vy), z(vz)
    {
    }
    __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z)
    {
    }
    __host__ __device__ constexpr operator uint3() const
    {
        return uint3{x, y, z};
    }
};

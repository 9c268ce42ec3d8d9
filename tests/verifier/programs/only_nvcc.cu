// What nvcc accepts and clang does not, and the macros that tell them apart. Exits with 0 if all is as under nvcc.
#include "only_nvcc.h"

#if defined(CUDA_VERSION) || __CUDA_ARCH_LIST__ != 800 || __GNUC__ < 5
#error "these are clang's macros"
#endif
#include <cuda.h>
static_assert(CUDA_VERSION >= 11000, "cuda.h defines it");

struct Curve {
    __host__ __device__ float at(float v) const;
};
float Curve::at(float v) const { return v * v; }

template <class T> __device__ T twice(T v) { return v + v; }
template float twice(float);

template <class T> struct Scale {
    template <int N> __device__ T times(T v) const { return v * N; }
};
template <class T> __device__ T thrice(T v)
{
    Scale<T> scale;
    return scale.times<3>(v);
}

struct Cell {
    float v;
    __device__ Cell() : v(0) {}
};
struct Work {
    float t[32];
};
extern __shared__ Work work;
#define DECLARE(count) __shared__ Cell spare[count]

template <int N> __global__ void sweep(float *out)
{
    static __shared__ __align__(64) Cell a[N], b[N];
    DECLARE(N);
    const int t = threadIdx.x;
    a[t].v = Curve().at(t);
    b[t].v = twice<float>(t);
    work.t[t] = thrice<float>(t);
    spare[t].v = FROM_HEADER;
#ifndef RACE
    __syncthreads();
#endif
    out[t] = a[31 - t].v + b[31 - t].v + work.t[31 - t] + spare[31 - t].v + (size_t)b % 64;
}

int main()
{
    float *out;
    cudaMallocManaged(&out, 32 * sizeof(float));
    sweep<32> << <1, 32, sizeof(Work) >> >(out);
    cudaDeviceSynchronize();
    return out[29] != 4 + 4 + 6 + 100;
}

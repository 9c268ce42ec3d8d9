// Functions as template arguments: the gate tests which one it is.
// RUN:
#include "harness.h"

__device__ float twice(float x) { return 2 * x; }
__device__ float negated(float x) { return -x; }

template <float (*shape)(float)> __global__ void shaped(const float *in, int trips, float *out)
{
    __shared__ float line[64];
    float sum = 0;
    for (int trip = 0; trip < trips; trip++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[trip * 64 + threadIdx.x];
        __syncthreads();
        sum += shape(line[63 - threadIdx.x]);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Its methods are defined after it, and one of them holds the copy.
template <float (*method)(const float *, int)> __global__ void solved(const float *in, int trips, float *out)
{
    out[threadIdx.x] = method(in, trips);
}

__device__ float directly(const float *in, int trips)
{
    float sum = 0;
    for (int trip = 0; trip < trips; trip++)
        sum += in[trip * 64 + 63 - threadIdx.x];
    return sum;
}

__device__ float by_tiles(const float *in, int trips)
{
    __shared__ float line[64];
    float sum = 0;
    for (int trip = 0; trip < trips; trip++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[trip * 64 + threadIdx.x];
        __syncthreads();
        sum += line[63 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

// Two stages of its helper's tile pass 48 KiB.
// copylift: stages=2
template <float (*method)(const float *, int)> __global__ void roomy(const float *in, int trips, float *out)
{
    out[threadIdx.x] = method(in, trips);
}

__device__ float by_large_tiles(const float *in, int trips)
{
    __shared__ float sheet[128][64];
    float sum = 0;
    for (int trip = 0; trip < trips; trip++) {
        for (int row = 0; row < 128; row++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tile]
            sheet[row][threadIdx.x] = in[(trip * 128 + row) * 64 + threadIdx.x];
        __syncthreads();
        sum += sheet[2 * threadIdx.x][63 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

#ifndef LEAN
__device__ float optional(float x) { return x + 1; }
#endif

// A gate that named `optional` would not compile in every build.
// copylift: rung=tile
template <float (*shape)(float)> __global__ void kept(const float *in, float *out)
{
    __shared__ float line[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [untestable-constant]
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = shape(line[63 - threadIdx.x]);
}

// Nor would a gate that named `twice` compile for another type.
// copylift: rung=tile
template <class T, T (*shape)(T)> __global__ void typed(const T *in, T *out)
{
    __shared__ T line[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [untestable-constant]
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = shape(line[63 - threadIdx.x]);
}

typedef float real;
__device__ real halved(real x) { return x / 2; }

// Whatever `real` is, `halved` fits the parameter.
// copylift: rung=tile
template <real (*shape)(real)> __global__ void aliased(const real *in, real *out)
{
    __shared__ real line[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = shape(line[63 - threadIdx.x]);
}

namespace own
{
// copylift: rung=tile
template <float (*shape)(float)> __global__ void hidden(const float *in, float *out)
{
    __shared__ float line[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [untestable-constant]
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = shape(sqrtf(line[63 - threadIdx.x]));
}

// Declared before the kernel, it would hide the vendor's function there.
__device__ float sqrtf(float x) { return x / 3; }
}

int main()
{
    shaped<twice><<<1, 64>>>(numbers<float>(320), 5, numbers<float>(64));
    shaped<negated><<<1, 64>>>(numbers<float>(320), 5, numbers<float>(64));
    solved<directly><<<1, 64>>>(numbers<float>(320), 5, numbers<float>(64));
    solved<by_tiles><<<1, 64>>>(numbers<float>(320), 5, numbers<float>(64));
    roomy<by_large_tiles><<<1, 64>>>(numbers<float>(3 * 8192), 3, numbers<float>(64));
    kept<optional><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    typed<float, twice><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    aliased<halved><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    own::hidden<own::sqrtf><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    return finish();
}

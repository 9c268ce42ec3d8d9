// Functions as template arguments: the gate tests which one it is.
// RUN:
#include "harness.h"
#include <copylift/async.h>

__device__ float twice(float x) { return 2 * x; }
__device__ float negated(float x) { return -x; }

template <float (*shape)(float)> __global__ void shaped(const float *in, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_function<decltype(shape), shape, ::twice>() ||
        copylift::same_function<decltype(shape), shape, ::negated>()>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ __align__(16) float line_stages[stages][64];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int trip) {
        if (trip < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&line[0], [&](int, unsigned c) { return &in[trip * 64 + c]; })))) {
                line[threadIdx.x] = in[trip * 64 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int trip = 0; trip < trips; trip++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(trip + 1);
        auto &line = line_stages[pipe.current_stage()];
        sum += shape(line[63 - threadIdx.x]);
        if (!proved) __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__device__ float by_tiles(const float *in, int trips);
template <bool proved, int stages> __device__ float by_tiles_async(const float *in, int trips);

// Its methods are defined after it, and one of them holds the copy.
template <float (*method)(const float *, int)> __global__ void solved(const float *in, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::same_function<decltype(method), method, ::by_tiles>();
    constexpr int stages = proved ? 2 : 1;
    out[threadIdx.x] = (proved ? ::by_tiles_async<proved, stages> : method)(in, trips);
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

// by_tiles, with asynchronous copies that its callers may have to wait for.
template <bool proved, int stages> __device__ float by_tiles_async(const float *in, int trips)
{
    __shared__ __align__(16) float line_stages[stages][64];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int trip) {
        if (trip < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&line[0], [&](int, unsigned c) { return &in[trip * 64 + c]; })))) {
                line[threadIdx.x] = in[trip * 64 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int trip = 0; trip < trips; trip++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(trip + 1);
        auto &line = line_stages[pipe.current_stage()];
        sum += line[63 - threadIdx.x];
        if (!proved) __syncthreads();
    }
    return sum;
}

__device__ float by_large_tiles(const float *in, int trips);
template <bool proved, int stages> __device__ float by_large_tiles_async(const float *in, int trips);

// Two stages of its helper's tile pass 48 KiB.
// copylift: stages=2
template <int launched_stages, float (*method)(const float *, int)>
__device__ __forceinline__ void roomy_body(const float *in, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_function<decltype(method), method, ::by_large_tiles>()>::is_open;
    constexpr int stages = proved ? launched_stages : 1;
    out[threadIdx.x] = (proved ? ::by_large_tiles_async<proved, stages> : method)(in, trips);
}

template <float (*method)(const float *, int)> __global__ void roomy(const float *in, int trips, float *out)
{ roomy_body<1, method>(in, trips, out); }

template <float (*method)(const float *, int)> __global__ void roomy_staged(const float *in, int trips, float *out)
{ roomy_body<2, method>(in, trips, out); }

// Launches roomy, or roomy_staged where the device and the arguments allow it.
template <float (*method)(const float *, int)>
inline void roomy_launch(copylift::launch_config launch, const float *in, int trips, float *out)
{
    if ((copylift::same_function<decltype(method), method, ::by_large_tiles>()) && launch.shared_size == 0 &&
        copylift::allow_shared(roomy_staged<method>, 49152, copylift::spilled_bytes(2, 32768)))
        return launch.with_shared(copylift::spilled_bytes(2, 32768)).run(roomy_staged<method>, in, trips, out);
    launch.run(roomy<method>, in, trips, out);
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

// by_large_tiles, with asynchronous copies that its callers may have to wait for.
template <bool proved, int stages> __device__ float by_large_tiles_async(const float *in, int trips)
{
    __shared__ __align__(16) float sheet_stages[1][128][64];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int trip) {
        if (trip < trips) {
            auto &sheet = pipe.spilled_stage(sheet_stages, 0, 32768);
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<128, 64>(&sheet[0][0],
                        [&](int r, unsigned c) { return &in[(trip * 128 + r) * 64 + c]; })))) {
                #pragma unroll 1
                for (int row = 0; row < 128; row++)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tile]
                    sheet[row][threadIdx.x] = in[(trip * 128 + row) * 64 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int trip = 0; trip < trips; trip++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(trip + 1);
        auto &sheet = pipe.spilled_stage(sheet_stages, 0, 32768);
        sum += sheet[2 * threadIdx.x][63 - threadIdx.x];
        if (!proved) __syncthreads();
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
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_function<decltype(shape), shape, ::halved>()>::is_open;
    __shared__ __align__(16) real line[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    if (!(proved && copylift::try_load_tiles<64>(
            copylift::make_tile<1, 64>(&line[0], [&](int, unsigned c) { return &in[c]; })))) {
        line[threadIdx.x] = in[threadIdx.x];
    }
    copylift::wait_all();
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
    roomy_launch<by_large_tiles>(copylift::launch_config(1, 64), numbers<float>(3 * 8192), 3, numbers<float>(64));
    kept<optional><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    typed<float, twice><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    aliased<halved><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    own::hidden<own::sqrtf><<<1, 64>>>(numbers<float>(64), numbers<float>(64));
    return finish();
}

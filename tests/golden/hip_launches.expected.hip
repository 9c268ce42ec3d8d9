// Stages in dynamic shared memory behind HIP's own launch macro, and stages that only some targets have room for.
// RUN: --target gfx950,gfx942,gfx1250
#include "harness.h"
#include <copylift/async.h>

template <int launched_stages, class T>
__device__ __forceinline__ void dynamic_body(const T *in, int trips, T *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<T, float>()>::is_open;
    const bool lifted = proved && copylift::block_is(copylift::any_size, 1, 1);
    constexpr int stages = proved ? launched_stages : 1;
    HIP_DYNAMIC_SHARED(T, line)
    __shared__ char before_it[3];
    if (threadIdx.x < 3)
        before_it[threadIdx.x] = 1;
    T sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const line_first = line;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto *const line = pipe.in_stage(line_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            copylift::copy_async_if(lifted, copylift::by_wave(), line[threadIdx.x],
                in[k * blockDim.x + threadIdx.x]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto *const line = pipe.in_stage(line_first);
        sum += line[blockDim.x - 1 - threadIdx.x] + before_it[k];
    }
    out[threadIdx.x] = sum;
}

template <class T> __global__ void dynamic(const T *in, int trips, T *out)
{ dynamic_body<1, T>(in, trips, out); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
template <class T> __global__ void dynamic_staged(const T *in, int trips, T *out)
{ dynamic_body<2, T>(in, trips, out); }

// Two stages take all that every AMD GPU has.
// copylift: stages=2
template <int stages>
__device__ __forceinline__ void large_dynamic_body(const float *in, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(64);
    extern __shared__ float rows[];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const rows_first = rows;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto *const rows = pipe.in_stage(rows_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            if (lifted) {
                copylift::load_tensors<64>(
                    copylift::make_tile<1, 64>(&rows[8128], [&](int, unsigned c) { return &in[k * 64 + c]; }));
            } else {
                rows[8192 - 64 + threadIdx.x] = in[k * 64 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto *const rows = pipe.in_stage(rows_first);
        sum += rows[8191 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

__global__ void large_dynamic(const float *in, int trips, float *out)
{ large_dynamic_body<1>(in, trips, out); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
__global__ void large_dynamic_staged(const float *in, int trips, float *out)
{ large_dynamic_body<2>(in, trips, out); }

// copylift: stages=2
__global__ void large(const float *in, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(256);
    constexpr int stages = copylift::stages_that_fit<2>(36864);
    __shared__ __align__(16) float tile_stages[stages][36][256];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto &tile = tile_stages[pipe.current_stage()];
            if (lifted) {
                copylift::load_tensors<256>(
                    copylift::make_tile<1, 9216>(&tile[0][0],
                        [&](int, unsigned col) { return &in[unsigned(9216) * k + col]; }));
            } else {
                #pragma unroll 1
                for (int r = 0; r < 36; r++)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tensor]
                    tile[r][threadIdx.x] = in[(k * 36 + r) * 256 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[k][255 - threadIdx.x] + tile[35 - k][threadIdx.x ^ 1];
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int threads : {64, 100}) {
        float *in = numbers<float>(3 * threads), *out = numbers<float>(threads);
        if (copylift::staged_bytes(2, threads * sizeof(float)) <= 7168)
            hipLaunchKernelGGL(HIP_KERNEL_NAME(dynamic_staged<float>), dim3(1), dim3(threads), copylift::staged_bytes(2, threads * sizeof(float)), 0, in, 3, out);
        else
            hipLaunchKernelGGL(HIP_KERNEL_NAME(dynamic<float>), dim3(1), dim3(threads), threads * sizeof(float), 0, in, 3, out);
        if (copylift::staged_bytes(2, sizeof(float) * threads) <= 7168)
            hipLaunchKernelGGL(dynamic_staged<float>, 1, threads, copylift::staged_bytes(2, sizeof(float) * threads), nullptr, in, 2, out);
        else
            hipLaunchKernelGGL(dynamic<float>, 1, threads, sizeof(float) * threads, nullptr, in, 2, out);
    }
    large<<<1, 256>>>(numbers<float>(3 * 36 * 256), 3, numbers<float>(256));
    if (copylift::staged_bytes(2, 32768) <= copylift::static_shared_limit)
        large_dynamic_staged<<<1, 64, copylift::staged_bytes(2, 32768)>>>(numbers<float>(192), 3, numbers<float>(64));
    else
        large_dynamic<<<1, 64, 32768>>>(numbers<float>(192), 3, numbers<float>(64));
    return finish();
}

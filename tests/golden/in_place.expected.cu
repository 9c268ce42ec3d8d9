// Stages in dynamic shared memory that the launch already passes.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// The epilogue needs four times what the loop does, and writes where the second stage lies.
static __global__ void epilogue(const float *a, float *out, int n)
{
    extern __shared__ float pool[];
    float sum = 0;
    copylift::pipeline<2> pipe(copylift::block_is(64) && copylift::has_dynamic_bytes(2 * 256));
    auto *const pool_first = pool;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto *const pool = pipe.in_stage(pool_first, 256);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&pool[0], [&](int, unsigned c) { return &a[k + c]; }))) {
                pool[threadIdx.x] = a[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto *const pool = pipe.in_stage(pool_first, 256);
        sum = 2 * sum + pool[threadIdx.x ^ 33];
    }
    pipe.gather_last(copylift::dynamic_tile{256});
    for (int i = 1; i < 4; i++)
        pool[64 * i + threadIdx.x] = sum + i;
    __syncthreads();
    out[threadIdx.x] = pool[threadIdx.x ^ 63] + pool[64 + (threadIdx.x ^ 32)] + pool[255 - threadIdx.x];
}

// A launch without the epilogue passes no more than one stage. The weights must reach every stage.
static __global__ void optional(const float *a, float *out, int n, bool mixes)
{
    extern __shared__ float pool[];
    pool[64 + threadIdx.x] = threadIdx.x % 3;
    __syncthreads();
    float sum = 0;
    copylift::pipeline<2> pipe(copylift::block_is(64) && copylift::has_dynamic_bytes(2 * 512));
    auto *const pool_first = pool;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto *const pool = pipe.in_stage(pool_first, 512);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&pool[0], [&](int, unsigned c) { return &a[k + c]; }))) {
                pool[threadIdx.x] = a[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    pipe.spread_first(copylift::dynamic_tile{512});
    prefetch(0);
    for (int k = 0; k < n; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto *const pool = pipe.in_stage(pool_first, 512);
        sum = 2 * sum + pool[63 - threadIdx.x] * pool[127 - threadIdx.x];
    }
    pipe.gather_last(copylift::dynamic_tile{512});
    if (mixes) {
        pool[192 + threadIdx.x] = sum;
        __syncthreads();
        sum += pool[255 - threadIdx.x] + pool[64 + (threadIdx.x ^ 1)];
    }
    out[threadIdx.x] = sum;
}

// What is written before the loop lies where a second stage would, so the launch has to pass more.
template <int stages>
static __device__ __forceinline__ void occupied_body(const float *a, float *out, int n, int far)
{
    extern __shared__ float pool[];
    pool[far + threadIdx.x] = threadIdx.x;
    __syncthreads();
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const pool_first = pool;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto *const pool = pipe.in_stage(pool_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&pool[0], [&](int, unsigned c) { return &a[k + c]; }))) {
                pool[threadIdx.x] = a[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    pipe.spread_first(copylift::dynamic_tile{});
    prefetch(0);
    for (int k = 0; k < n; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto *const pool = pipe.in_stage(pool_first);
        sum = 2 * sum + pool[63 - threadIdx.x];
    }
    pipe.gather_last(copylift::dynamic_tile{});
    out[threadIdx.x] = sum + pool[far + 63 - threadIdx.x];
}

static __global__ void occupied(const float *a, float *out, int n, int far)
{ occupied_body<1>(a, out, n, far); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
static __global__ void occupied_staged(const float *a, float *out, int n, int far)
{ occupied_body<2>(a, out, n, far); }

int main()
{
    for (int n : {0, 64, 128, 320}) {
        epilogue<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n);
        optional<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n, true);
        optional<<<1, 64, 512>>>(numbers<float>(n), numbers<float>(64), n, false);
        if (copylift::staged_bytes(2, 1024) <= 4096)
            occupied_staged<<<1, 64, copylift::staged_bytes(2, 1024)>>>(numbers<float>(n), numbers<float>(64), n, 64);
        else
            occupied<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n, 64);
    }
    return finish();
}

// Tiles that other code uses before or after their loop, and loops that write global memory.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// The border is set once, and every stage needs it.
static __global__ void bordered(const float *a, float *out, int n)
{
    __shared__ __align__(16) float s_stages[3][34];
    auto &s = s_stages[0];
    if (threadIdx.x < 2)
        s[33 * threadIdx.x] = 7 + threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
            copylift::copy_async(s[threadIdx.x + 1], a[k + threadIdx.x]);
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.spread_first(s_stages);
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[threadIdx.x] - s[threadIdx.x + 2];
    }
    out[threadIdx.x] = sum;
}

// One region holds a bias, then the tiles, then partial sums. The last phase also reads what the loop left.
template <int stages>
static __device__ __forceinline__ void reused_body(const float *a, const float *bias, float *out, int n)
{
    extern __shared__ float pool[];
    for (int round = 0; round < 2; round++) {
        pool[threadIdx.x] = pool[threadIdx.x + 32] = 2 * bias[32 * round + threadIdx.x];
        __syncthreads();
        float sum = pool[31 - threadIdx.x];
        __syncthreads();
        copylift::pipeline<stages> pipe;
        auto *const pool_first = pool;
        auto prefetch = pipe.prefetcher([&](int k) {
            if (k < n) {
                auto *const pool = pipe.in_stage(pool_first);
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&pool[0], [&](int, unsigned c) { return &a[round + k + c]; }))) {
                    pool[threadIdx.x] = a[round + k + threadIdx.x];
                }
            }
            pipe.commit_stage();
        });
        pipe.spread_first(copylift::dynamic_tile{});
        prefetch(0);
        for (int k = 0; k < n; k += 32) {
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k + 32);
            auto *const pool = pipe.in_stage(pool_first);
            sum = 2 * sum + pool[31 - threadIdx.x] + pool[63 - threadIdx.x];
        }
        pipe.gather_last(copylift::dynamic_tile{});
        pool[32 + threadIdx.x] = sum;
        __syncthreads();
        out[32 * round + threadIdx.x] = pool[63 - threadIdx.x] + pool[threadIdx.x ^ 1];
        __syncthreads();
    }
}

static __global__ void reused(const float *a, const float *bias, float *out, int n)
{ reused_body<1>(a, bias, out, n); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
static __global__ void reused_staged(const float *a, const float *bias, float *out, int n)
{ reused_body<2>(a, bias, out, n); }

// Two stages of this pass 48 KiB.
// copylift: stages=2
template <int stages>
static __device__ __forceinline__ void two_loops_body(const float *a, float *out, int n)
{
    extern __shared__ float pool[];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const pool_first = pool;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto *const pool = pipe.in_stage(pool_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&pool[0], [&](int, unsigned c) { return &a[k + c]; }))) {
                pool[threadIdx.x] = a[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 32);
        auto *const pool = pipe.in_stage(pool_first);
        sum = 2 * sum + pool[31 - threadIdx.x];
    }
    pipe.gather_last(copylift::dynamic_tile{});
    copylift::pipeline<stages> pipe2;
    auto *const pool_first2 = pool;
    auto prefetch2 = pipe2.prefetcher([&](int k) {
        if (k < n) {
            auto *const pool = pipe2.in_stage(pool_first2);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
            copylift::copy_async(pool[7000 + threadIdx.x], a[n - 1 - k - threadIdx.x]);
        }
        pipe2.commit_stage();
    });
    pipe2.spread_first(copylift::dynamic_tile{});
    prefetch2(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch2(k + 32);
        auto *const pool = pipe2.in_stage(pool_first2);
        sum += pool[7031 - threadIdx.x] * pool[threadIdx.x ^ 3];
    }
    out[threadIdx.x] = sum;
}

static __global__ void two_loops(const float *a, float *out, int n)
{ two_loops_body<1>(a, out, n); }

static __global__ void two_loops_staged(const float *a, float *out, int n)
{ two_loops_body<2>(a, out, n); }

// Launches two_loops, or two_loops_staged where the device and the arguments allow it.
static void two_loops_launch(copylift::launch_config launch2, const float *a, float *out, int n)
{
    if (copylift::allow_shared(two_loops_staged, 0, copylift::staged_bytes(2, launch2.shared_size)))
        return launch2.with_shared(copylift::staged_bytes(2, launch2.shared_size)).run(two_loops_staged, a, out, n);
    launch2.run(two_loops, a, out, n);
}

// The last iteration fills only part of the tile, and the rest is read afterwards.
static __global__ void ragged_and_read_after(const float *a, float *out, int n)
{
    __shared__ float s[32];
    s[threadIdx.x] = 0;
    __syncthreads();
    float sum = 0;
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    auto load_ahead = [&](int k) {
        if (k < n) {
            if (k + threadIdx.x < n)
                // CHECK: :[[@LINE+1]]:13: remark: not asynchronous: {{.*}} [tile-keeps-state]
                next_a.load(a[k + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: not asynchronous: {{.*}} [tile-keeps-state]
            s[threadIdx.x] = next_a.take(a[k + threadIdx.x]);
        __syncthreads();
        load_ahead(k + 32);
        for (int j = 0; j < 32 && k + j < n; j++)
            sum += s[j];
        __syncthreads();
    }
    out[threadIdx.x] = sum + s[31 - threadIdx.x];
}

// Launched in place, each iteration reads what the one before wrote.
__global__ void smooth(const float *in, float *out, int n)
{
    const copylift::range k_range = copylift::trips_over(n, 32) * 32;
    const bool apart = copylift::elements_never_meet(
        in, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)),
        out, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)));
    __shared__ __align__(16) float s_stages[3][32];
    copylift::pipeline<3> pipe(apart);
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[k + c]; }))) {
                s[threadIdx.x] = in[k + threadIdx.x];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        out[k + threadIdx.x] = s[threadIdx.x] + s[31 - threadIdx.x];
    }
}

// Even with one stage, the next page would be read before this iteration's store.
__global__ void reads_after_writing(const int *in, int *out, int n)
{
    __shared__ int s[32];
    int page = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [source-may-be-written]
        s[threadIdx.x] = in[32 * page + threadIdx.x];
        __syncthreads();
        out[threadIdx.x] = s[31 - threadIdx.x] + k;
        __syncthreads();
        page = in[0] % 2;
    }
}

// The centre comes from the iteration before, so its store stays in the loop.
__global__ void marches(const float *in, float *out, int n)
{
    const copylift::range k_range = copylift::trips_over(n, 32) * 32;
    const bool apart = copylift::elements_never_meet(
        in, copylift::as_unsigned(k_range + 31 * copylift::kept_below(copylift::indices_below(blockDim.x), 2)),
        out, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)));
    __shared__ __align__(16) float s_stages[3][34];
    float centre[1] = {0};
    copylift::pipeline<3> pipe(apart);
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (threadIdx.x < 2)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
                copylift::copy_async(s[33 * threadIdx.x], in[k + 31 * threadIdx.x]);
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        s[threadIdx.x + 1] = centre[0];
        __syncthreads();
        centre[0] = s[threadIdx.x] + s[threadIdx.x + 2];
        out[k + threadIdx.x] = centre[0];
    }
}

#define CHECKED(launch) do { launch; if (cudaGetLastError() != cudaSuccess) return; } while (0)

void launch(float *in, float *out)
{
    smooth<<<1, 32>>>(in, out, 128);
    CHECKED((marches<<<1, 32>>>(in, out, 128)));
}

int main()
{
    for (int n : {0, 32, 64, 160}) {
        bordered<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
        if (copylift::staged_bytes(2, 64 * sizeof(float)) <= 4096)
            reused_staged<<<1, 32, copylift::staged_bytes(2, 64 * sizeof(float))>>>(numbers<float>(n + 1), numbers<float>(64), numbers<float>(64), n);
        else
            reused<<<1, 32, 64 * sizeof(float)>>>(numbers<float>(n + 1), numbers<float>(64), numbers<float>(64), n);
        two_loops_launch(copylift::launch_config(1, 32, 7032 * sizeof(float)), numbers<float>(n), numbers<float>(32), n);
    }
    ragged_and_read_after<<<1, 32>>>(numbers<float>(70), numbers<float>(32), 70);
    launch(numbers<float>(128), numbers<float>(128));
    float *both = numbers<float>(160);
    launch(both, both + 32);
    int *pages = numbers<int>(64), *same = pages;
    reads_after_writing<<<1, 32>>>(pages, same, 5);
    return finish();
}

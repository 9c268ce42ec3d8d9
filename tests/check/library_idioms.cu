// CUB, libcu++ and cooperative groups, as their manuals use them. Those named _bug have the usual mistake.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cub/block/block_load.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_awbarrier.h>
#include <cuda_pipeline.h>
#include <mma.h>
namespace cg = cooperative_groups;
using namespace nvcuda;
#define N 128
#define PARAMETERS const float *in, float *out, int n
#define t threadIdx.x
using BR = cub::BlockReduce<float, N>;

__global__ void reduce_array(PARAMETERS)
{
    __shared__ BR::TempStorage tmp[2];
    out[0] = BR(tmp[0]).Sum(in[t]);
    out[1] = BR(tmp[1]).Sum(in[t + N]);
}

__global__ void reduce_pingpong(PARAMETERS)
{
    __shared__ struct {
        BR::TempStorage a, b;
        float x[N];
    } s;
    s.x[t] = in[t];
    out[0] = BR(s.a).Sum(in[t]);
    out[1] = BR(s.b).Sum(s.x[t]);
}

__global__ void guide_two(PARAMETERS)
{
    auto block = cg::this_thread_block();
    constexpr size_t stages = 2;
    extern __shared__ float sh[];
    size_t off[stages] = {0, block.size()};
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope::thread_scope_block, stages> st;
    auto p = cuda::make_pipeline(block, &st);
    if (n == 0)
        return;
    p.producer_acquire();
    cuda::memcpy_async(block, sh + off[0], in, sizeof(float) * block.size(), p);
    p.producer_commit();
    for (size_t b = 1; b < n; ++b) {
        size_t c = (b - 1) % 2, w = b % 2;
        p.producer_acquire();
        cuda::memcpy_async(block, sh + off[w], in + b * N, sizeof(float) * block.size(), p);
        p.producer_commit();
        p.consumer_wait();
        out[b * N + t] = sh[off[c] + N - 1 - t];
        p.consumer_release();
    }
    p.consumer_wait();
    out[t] = sh[off[(n - 1) % 2] + N - 1 - t];
    p.consumer_release();
}

__global__ void guide_nested(PARAMETERS)
{
    auto block = cg::this_thread_block();
    constexpr int S = 3;
    __shared__ float sh[S][N];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, S> st;
    auto p = cuda::make_pipeline(block, &st);
    for (size_t c = 0, f = 0; c < n; ++c) {
        for (; f < n && f < c + S; ++f) {
            p.producer_acquire();
            cuda::memcpy_async(block, sh[f % S], in + f * N, sizeof(float) * N, p);
            p.producer_commit();
        }
        p.consumer_wait();
        out[c * N + t] = sh[c % S][N - 1 - t];
        p.consumer_release();
    }
}

__global__ void partitioned(PARAMETERS)
{
    auto block = cg::this_thread_block();
    __shared__ float sh[2][64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> st;
    auto p = cuda::make_pipeline(block, &st, 64);
    if (t < 64)
        for (int c = 0; c < n; ++c) {
            p.producer_acquire();
            cuda::memcpy_async(&sh[c % 2][t], in + c * 64 + t, sizeof(float), p);
            p.producer_commit();
        }
    else
        for (int c = 0; c < n; ++c) {
            p.consumer_wait();
            out[c * N + t] = sh[c % 2][127 - t];
            p.consumer_release();
        }
}

__global__ void thread_prior(PARAMETERS)
{
    __shared__ float sh[2][N];
    auto p = cuda::make_pipeline();
    p.producer_acquire();
    cuda::memcpy_async(&sh[0][t], in + t, 4, p);
    p.producer_commit();
    for (int c = 0; c < n; ++c) {
        if (c + 1 < n) {
            p.producer_acquire();
            cuda::memcpy_async(&sh[(c + 1) % 2][t], in + c * N + t, 4, p);
            p.producer_commit();
        }
        p.consumer_wait();
        __syncthreads();
        out[c * N + t] = sh[c % 2][N - 1 - t];
        p.consumer_release();
        __syncthreads();
    }
}
using barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void bar_two(PARAMETERS)
{
    auto block = cg::this_thread_block();
    __shared__ float sh[2][N];
    __shared__ barrier bar[2];
    if (t < 2)
        init(&bar[t], N);
    block.sync();
    cuda::memcpy_async(block, sh[0], in, sizeof sh[0], bar[0]);
    for (int c = 0; c < n; ++c) {
        if (c + 1 < n)
            cuda::memcpy_async(block, sh[(c + 1) % 2], in + c * N, sizeof sh[0], bar[(c + 1) % 2]);
        bar[c % 2].arrive_and_wait();
        out[c * N + t] = sh[c % 2][N - 1 - t];
        block.sync();
    }
}

__global__ void bar_two_bug(PARAMETERS)
{
    auto block = cg::this_thread_block();
    __shared__ float sh[2][N];
    __shared__ barrier bar[2];
    if (t < 2)
        init(&bar[t], N);
    block.sync();
    cuda::memcpy_async(block, sh[0], in, sizeof sh[0], bar[0]);
    for (int c = 0; c < n; ++c) {
        if (c + 1 < n)
            cuda::memcpy_async(block, sh[(c + 1) % 2], in + c * N, sizeof sh[0], bar[(c + 1) % 2]); // possible missing-wait // possible write-after-write
        bar[(c + 1) % 2].arrive_and_wait();
        out[c * N + t] = sh[c % 2][N - 1 - t]; // possible missing-wait
        block.sync();
    }
}

__global__ void bar_primitives(PARAMETERS)
{
    __shared__ float sh[N];
    __shared__ __mbarrier_t bar;
    if (t == 0)
        __mbarrier_init(&bar, N);
    __syncthreads();
    for (int c = 0; c < n; ++c) {
        __pipeline_memcpy_async(&sh[t], in + c * N + t, 4);
        __pipeline_arrive_on(&bar);
        auto k = __mbarrier_arrive(&bar);
        while (!__mbarrier_test_wait(&bar, k)) {
        }
        out[c * N + t] = sh[N - 1 - t];
        __syncthreads();
    }
}

__global__ void bar_primitives_bug(PARAMETERS)
{
    __shared__ float sh[N];
    __shared__ __mbarrier_t bar;
    if (t == 0)
        __mbarrier_init(&bar, N);
    __syncthreads();
    for (int c = 0; c < n; ++c) {
        __pipeline_memcpy_async(&sh[t], in + c * N + t, 4); // possible write-after-write
        auto k = __mbarrier_arrive(&bar);
        while (!__mbarrier_test_wait(&bar, k)) {
        }
        out[c * N + t] = sh[N - 1 - t]; // possible missing-wait
        __syncthreads();
    }
}

__global__ void flag_ref(PARAMETERS)
{
    __shared__ float v;
    __shared__ int flag;
    if (t == 0)
        flag = 0;
    __syncthreads();
    cuda::atomic_ref<int, cuda::thread_scope_block> f(flag);
    if (t == 0) {
        v = in[0];
        f.store(1, cuda::memory_order_release);
    } else if (t == 32) {
        while (f.load(cuda::memory_order_acquire) == 0) {
        }
        out[0] = v;
    }
}

__global__ void flag_counter(PARAMETERS)
{
    __shared__ float buf[32];
    __shared__ volatile int full, empty;
    if (t == 0) {
        full = 0;
        empty = 0;
    }
    __syncthreads();
    if (t < 32)
        for (int i = 0; i < n; i++) {
            while (empty < i)
                ;
            __threadfence_block();
            buf[t] = in[i * 32 + t];
            __threadfence_block();
            __syncwarp();
            if (t == 0)
                full = i + 1;
        }
    else if (t < 64)
        for (int i = 0; i < n; i++) {
            while (full <= i)
                ;
            __threadfence_block();
            out[i * 32 + t] = buf[63 - t];
            __threadfence_block();
            __syncwarp();
            if (t == 32)
                empty = i + 1;
        }
}

__global__ void flag_counter_bug(PARAMETERS)
{
    __shared__ float buf[32];
    __shared__ volatile int full, empty;
    if (t == 0) {
        full = 0;
        empty = 0;
    }
    __syncthreads();
    if (t < 32)
        for (int i = 0; i < n; i++) {
            while (empty < i)
                ;
            __threadfence_block();
            buf[t] = in[i * 32 + t];
            __threadfence_block();
            __syncwarp();
            if (t == 0)
                full = i + 1;
        }
    else if (t < 64)
        for (int i = 0; i < n; i++) {
            while (full < i)
                ;
            __threadfence_block();
            out[i * 32 + t] = buf[63 - t]; // possible read-after-write
            __threadfence_block();
            __syncwarp();
            if (t == 32)
                empty = i + 1;
        }
}
#define FRAGMENTS                                                                                                      \
    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> fa;                                              \
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> fb;                                              \
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> fc;                                                           \
    wmma::fill_fragment(fc, 0.f);                                                                                      \
    int w = t / 32, l = t % 32

__global__ void wmma_scratch(PARAMETERS)
{
    FRAGMENTS;
    __shared__ float c[4][256];
    for (int k = 0; k < n; k++) {
        wmma::store_matrix_sync(c[w], fc, 16, wmma::mem_col_major);
        __syncwarp();
        for (int i = l; i < 256; i += 32)
            out[k * 256 + i] = c[w][i];
        __syncwarp();
    }
}

__global__ void wmma_scratch_bug(PARAMETERS)
{
    FRAGMENTS;
    __shared__ float c[4][256];
    for (int k = 0; k < n; k++) {
        wmma::store_matrix_sync(c[w], fc, 16, wmma::mem_col_major); // possible warp-synchronous
        __syncwarp();
        for (int i = l; i < 256; i += 32)
            out[k * 256 + i] = c[w][i];
    }
}

__global__ void no_acquire_bug(PARAMETERS)
{
    __shared__ float sh[2][64];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> st;
    auto p = cuda::make_pipeline(cg::this_thread_block(), &st, 64);
    if (t < 64)
        for (int c = 0; c < n; ++c) {
            cuda::memcpy_async(&sh[c % 2][t], in + c * 64 + t, sizeof(float), p);
            p.producer_commit();
        }
    else
        for (int c = 0; c < n; ++c) {
            p.consumer_wait();
            out[c * N + t] = sh[c % 2][127 - t]; // possible wait-count
            p.consumer_release();
        }
}

__global__ void init_unseen_bug(PARAMETERS)
{
    __shared__ barrier bar;
    if (t == 0)
        init(&bar, N);
    bar.arrive_and_wait(); // definite read-after-write
}

// Several threads initialise it, all with one count.
__global__ void init_repeated(PARAMETERS)
{
    __shared__ barrier bar;
    if (t % 32 == 0)
        init(&bar, N);
    __syncthreads();
    bar.arrive_and_wait();
}

__device__ float reverse(cg::thread_group group, float *s, float value)
{
    s[group.thread_rank()] = value;
    group.sync();
    return s[group.size() - 1 - group.thread_rank()];
}

__global__ void any_group(PARAMETERS)
{
    __shared__ float whole[N], parts[N];
    const cg::thread_block block = cg::this_thread_block();
    out[t] = reverse(block, whole, in[t]) + reverse(cg::tiled_partition<16>(block), parts + t / 16 * 16, in[t]);
}

void launch(float *f, int n)
{
    reduce_array<<<n, N>>>(f, f, n);
    reduce_pingpong<<<n, N>>>(f, f, n);
    guide_two<<<n, N>>>(f, f, n);
    guide_nested<<<n, N>>>(f, f, n);
    partitioned<<<n, N>>>(f, f, n);
    thread_prior<<<n, N>>>(f, f, n);
    bar_two<<<n, N>>>(f, f, n);
    bar_two_bug<<<n, N>>>(f, f, n);
    bar_primitives<<<n, N>>>(f, f, n);
    bar_primitives_bug<<<n, N>>>(f, f, n);
    flag_ref<<<n, N>>>(f, f, n);
    flag_counter<<<n, N>>>(f, f, n);
    flag_counter_bug<<<n, N>>>(f, f, n);
    wmma_scratch<<<n, N>>>(f, f, n);
    wmma_scratch_bug<<<n, N>>>(f, f, n);
    no_acquire_bug<<<n, N>>>(f, f, n);
    init_unseen_bug<<<n, N>>>(f, f, n);
    init_repeated<<<n, N>>>(f, f, n);
    any_group<<<n, N>>>(f, f, n);
}

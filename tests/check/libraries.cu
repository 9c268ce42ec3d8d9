// Asynchronous copies written with libcu++ and with cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cub/block/block_reduce.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <mma.h>

namespace cg = cooperative_groups;

#define N 64

__global__ void group_copy(const float *in, float *out, int count)
{
    extern __shared__ float s[];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, s, in, sizeof(float) * count);
    cg::wait(block);
    out[threadIdx.x] = s[count - 1 - threadIdx.x];
}

__global__ void group_copy_no_wait(const float *in, float *out)
{
    __shared__ float s[N];
    const cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, s, in, sizeof s);
    block.sync();
    out[threadIdx.x] = s[threadIdx.x]; // definite missing-wait
}

__global__ void thread_pipeline(const float *in, float *out, int n)
{
    __shared__ float s[2][N];
    auto pipe = cuda::make_pipeline();
    const auto size = cuda::aligned_size_t<4>(sizeof(float));
    pipe.producer_acquire();
    cuda::memcpy_async(&s[0][threadIdx.x], &in[threadIdx.x], size, pipe);
    pipe.producer_commit();
    for (int i = 0; i < n; i++) {
        pipe.producer_acquire();
        cuda::memcpy_async(&s[(i + 1) % 2][threadIdx.x], &in[(i + 1) * N + threadIdx.x], size, pipe);
        pipe.producer_commit();
        pipe.consumer_wait();
        __syncthreads();
        out[i * N + threadIdx.x] = s[i % 2][N - 1 - threadIdx.x];
        pipe.consumer_release();
        __syncthreads();
    }
}

__global__ void wait_takes_oldest(const float *in, float *out)
{
    __shared__ float a[N], b[N];
    auto pipe = cuda::make_pipeline();
    cuda::memcpy_async(&a[threadIdx.x], &in[threadIdx.x], sizeof(float), pipe);
    pipe.producer_commit();
    cuda::memcpy_async(&b[threadIdx.x], &in[N + threadIdx.x], sizeof(float), pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    out[threadIdx.x] = a[threadIdx.x];
    out[N + threadIdx.x] = b[threadIdx.x]; // definite wait-count
}

__global__ void thread_wait_is_no_barrier(const float *in, float *out)
{
    __shared__ float s[N];
    auto pipe = cuda::make_pipeline();
    cuda::memcpy_async(&s[threadIdx.x], &in[threadIdx.x], sizeof(float), pipe);
    pipe.producer_commit();
    pipe.consumer_wait();
    out[threadIdx.x] = s[N - 1 - threadIdx.x]; // definite read-after-write
}

// The second warp copies and the first reads: a wait on a block's pipeline covers other threads' copies.
__global__ void producer_and_consumer(const float *in, float *out)
{
    __shared__ float s[32];
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 1> state;
    const bool produces = threadIdx.x >= 32;
    auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state,
                                    produces ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
    if (produces) {
        pipe.producer_acquire();
        cuda::memcpy_async(&s[threadIdx.x - 32], &in[threadIdx.x], sizeof(float), pipe);
        pipe.producer_commit();
    } else {
        pipe.consumer_wait();
        out[threadIdx.x] = s[threadIdx.x];
        pipe.consumer_release();
    }
}

template <int STAGES> __device__ void block_pipeline(const float *in, float *out, int n, float (&s)[2][N])
{
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, STAGES> state;
    auto pipe = cuda::make_pipeline(cg::this_thread_block(), &state);
    for (int t = 0, f = 0; t < n; t++) {
        for (; f < n && f < t + 2; f++) {
            pipe.producer_acquire();
            cuda::memcpy_async(&s[f % 2][threadIdx.x], &in[f * N + threadIdx.x], sizeof(float), pipe); // possible write-after-read
            pipe.producer_commit();
        }
        pipe.consumer_wait();
        out[t * N + threadIdx.x] = s[t % 2][N - 1 - threadIdx.x];
        pipe.consumer_release();
    }
}

// With a third stage in its state, an acquire does not wait for the readers of either buffer.
__global__ void more_stages_than_buffers(const float *in, float *out, int n)
{
    __shared__ float s[2][N];
    block_pipeline<3>(in, out, n, s);
}

__global__ void as_many_stages_as_buffers(const float *in, float *out, int n)
{
    __shared__ float s[2][N];
    block_pipeline<2>(in, out, n, s);
}

__global__ void arrives_and_then_waits(const float *in, float *out)
{
    __shared__ float early[N], late[N];
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    if (threadIdx.x == 0)
        init(&barrier, N);
    __syncthreads();
    early[threadIdx.x] = in[threadIdx.x];
    auto token = barrier.arrive();
    late[threadIdx.x] = in[N + threadIdx.x];
    barrier.wait(cuda::std::move(token));
    out[threadIdx.x] = early[N - 1 - threadIdx.x];
    out[N + threadIdx.x] = late[N - 1 - threadIdx.x]; // possible read-after-write
}

__global__ void reduces(const float *in, float *out)
{
    using Reduce = cub::BlockReduce<float, N>;
    __shared__ Reduce::TempStorage first, second;
    out[0] = Reduce(first).Sum(in[threadIdx.x]);
    out[1] = Reduce(second).Sum(in[N + threadIdx.x]);
    __syncthreads();
    out[2] = Reduce(first).Sum(in[2 * N + threadIdx.x]);
    out[3] = Reduce(first).Sum(in[3 * N + threadIdx.x]); // possible read-after-write
}

__global__ void stores_fragments(float *out)
{
    __shared__ __align__(32) float s[2][256], unsynced[2][256];
    nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sum;
    nvcuda::wmma::fill_fragment(sum, 0.f);
    nvcuda::wmma::store_matrix_sync(s[threadIdx.x / 32], sum, 16, nvcuda::wmma::mem_row_major);
    __syncwarp();
    out[threadIdx.x] = s[threadIdx.x / 32][threadIdx.x % 32];
    nvcuda::wmma::store_matrix_sync(unsynced[threadIdx.x / 32], sum, 16, nvcuda::wmma::mem_row_major);
    out[N + threadIdx.x] = unsynced[threadIdx.x / 32][threadIdx.x % 32]; // possible warp-synchronous
}

void launch(float *f, int n)
{
    more_stages_than_buffers<<<1, N>>>(f, f, n);
    as_many_stages_as_buffers<<<1, N>>>(f, f, n);
    arrives_and_then_waits<<<1, N>>>(f, f);
    reduces<<<1, N>>>(f, f);
    stores_fragments<<<1, N>>>(f);
    group_copy_no_wait<<<1, N>>>(f, f);
    producer_and_consumer<<<1, N>>>(f, f);
    thread_pipeline<<<1, N>>>(f, f, 8);
    wait_takes_oldest<<<1, N>>>(f, f);
    thread_wait_is_no_barrier<<<1, N>>>(f, f);
}

// Asynchronous copies written with libcu++ and with cooperative groups.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cuda/pipeline>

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

void launch(float *f)
{
    group_copy_no_wait<<<1, N>>>(f, f);
    producer_and_consumer<<<1, N>>>(f, f);
    thread_pipeline<<<1, N>>>(f, f, 8);
    wait_takes_oldest<<<1, N>>>(f, f);
    thread_wait_is_no_barrier<<<1, N>>>(f, f);
}

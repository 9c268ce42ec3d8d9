// Asynchronous copies written with the pipeline primitives and with inline PTX.
#include <cuda_pipeline.h>

#define N 64

__global__ void waited(const float *in, float *out)
{
    __shared__ float s[N];
    __pipeline_memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] = s[N - 1 - threadIdx.x];
}

__global__ void no_wait(const float *in, float *out)
{
    __shared__ float s[N];
    __pipeline_memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x]; // definite missing-wait
}

__global__ void no_commit(const float *in, float *out)
{
    __shared__ float s[N];
    __pipeline_memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_wait_prior(0);
    out[threadIdx.x] = s[threadIdx.x]; // definite missing-wait
}

__global__ void late_wait(const float *in, float *out)
{
    __shared__ float s[N];
    __pipeline_memcpy_async(&s[threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    out[threadIdx.x] = s[N - 1 - threadIdx.x]; // definite wait-after-barrier
}

__device__ void copy(float *to, const float *from)
{
    const unsigned address = (unsigned)__cvta_generic_to_shared(to);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address), "l"(from) : "memory");
}

__device__ void commit()
{
    asm volatile("cp.async.commit_group;" ::: "memory");
}

template <int PENDING> __device__ void wait()
{
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
}

__global__ void three_stages(const float *in, float *out, int n)
{
    __shared__ float s[3][N];
    for (int i = 0; i < 2; i++) {
        if (i < n)
            copy(&s[i][threadIdx.x], &in[i * N + threadIdx.x]);
        commit();
    }
    for (int i = 0, stage = 0; i < n; i++, stage = (stage + 1) % 3) {
        wait<1>();
        __syncthreads();
        if (i + 2 < n)
            copy(&s[(i + 2) % 3][threadIdx.x], &in[(i + 2) * N + threadIdx.x]);
        commit();
        out[i * N + threadIdx.x] = s[stage][N - 1 - threadIdx.x];
    }
}

__global__ void count_too_large(const float *in, float *out, int n)
{
    __shared__ float s[2][N];
    copy(&s[0][threadIdx.x], &in[threadIdx.x]);
    commit();
    for (int i = 0; i < n; i++) {
        wait<1>();
        __syncthreads();
        out[i * N + threadIdx.x] = s[i % 2][N - 1 - threadIdx.x]; // definite wait-count
        __syncthreads();
        copy(&s[(i + 1) % 2][threadIdx.x], &in[(i + 1) * N + threadIdx.x]);
        commit();
    }
    wait<0>();
}

void launch(float *f)
{
    waited<<<1, N>>>(f, f);
    no_wait<<<1, N>>>(f, f);
    no_commit<<<1, N>>>(f, f);
    late_wait<<<1, N>>>(f, f);
    three_stages<<<1, N>>>(f, f, 8);
    count_too_large<<<1, N>>>(f, f, 8);
}

// The last iteration commits nothing, so it must wait for every group.
__device__ float guarded_commit(const float *in, int n, float (&s)[2][64], int i)
{
    if (i + 1 < n) {
        __pipeline_memcpy_async(&s[(i + 1) % 2][threadIdx.x], &in[(i + 1) * 64 + threadIdx.x], 4);
        __pipeline_commit();
    }
    if (i + 1 < n)
        __pipeline_wait_prior(1);
    else
        __pipeline_wait_prior(0);
    __syncthreads();
    const float value = s[i % 2][63 - threadIdx.x];
    __syncthreads();
    return value;
}

__global__ void drains_at_last(const float *in, float *out, int n)
{
    __shared__ float s[2][64];
    __pipeline_memcpy_async(&s[0][threadIdx.x], &in[threadIdx.x], 4);
    __pipeline_commit();
    for (int i = 0; i < n; i++)
        out[i * 64 + threadIdx.x] = guarded_commit(in, n, s, i);
}

void launch_guarded(float *f, int n)
{
    drains_at_last<<<1, 64>>>(f, f, n);
}

// Stages in dynamic shared memory that the launch already passes.
// RUN:
#include "harness.h"

// The epilogue needs four times what the loop does, and writes where the second stage lies.
static __global__ void epilogue(const float *a, float *out, int n)
{
    extern __shared__ float pool[];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        pool[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + pool[threadIdx.x ^ 33];
        __syncthreads();
    }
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
    for (int k = 0; k < n; k += 64) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        pool[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + pool[63 - threadIdx.x] * pool[127 - threadIdx.x];
        __syncthreads();
    }
    if (mixes) {
        pool[192 + threadIdx.x] = sum;
        __syncthreads();
        sum += pool[255 - threadIdx.x] + pool[64 + (threadIdx.x ^ 1)];
    }
    out[threadIdx.x] = sum;
}

// What is written before the loop lies where a second stage would, so the launch has to pass more.
static __global__ void occupied(const float *a, float *out, int n, int far)
{
    extern __shared__ float pool[];
    pool[far + threadIdx.x] = threadIdx.x;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        pool[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + pool[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum + pool[far + 63 - threadIdx.x];
}

int main()
{
    for (int n : {0, 64, 128, 320}) {
        epilogue<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n);
        optional<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n, true);
        optional<<<1, 64, 512>>>(numbers<float>(n), numbers<float>(64), n, false);
        occupied<<<1, 64, 1024>>>(numbers<float>(n), numbers<float>(64), n, 64);
    }
    return finish();
}

// A tile on the register rung has stages beside a pipeline, where that saves the loop's second barrier.
// RUN:
#include "harness.h"

__global__ void scaled(const float *__restrict__ a, const float *__restrict__ b, int n, float *out)
{
    __shared__ float as[64], bs[64];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        // CHECK-DAG: :[[@LINE+1]]:9: remark: the copy to 'as' is now prefetched: register rung
        as[threadIdx.x] = 2 * a[k + threadIdx.x];
        bs[threadIdx.x] = b[k + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 64; i++)
            sum += as[i] * bs[63 - i];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The next row's first store may be to the stage that was read last.
__global__ void rows(const float *__restrict__ a, const float *__restrict__ b, int count, int n, float *out)
{
    __shared__ float as[64], bs[64];
    float sum = 0;
    for (int row = 0; row < count; row++) {
        for (int k = 0; k < n; k += 64) {
            as[threadIdx.x] = 2 * a[row * n + k + threadIdx.x];
            bs[threadIdx.x] = b[k + threadIdx.x];
            __syncthreads();
            for (int i = 0; i < 64; i++)
                sum += as[i] * bs[63 - i];
            __syncthreads();
        }
    }
    out[threadIdx.x] = sum;
}

// Where the arguments overlap there is one stage, and free_stage is the barrier.
__global__ void may_overlap(const float *__restrict__ a, const float *b, int n, float *out)
{
    __shared__ float as[64], bs[64];
    for (int k = 0; k < n; k += 64) {
        as[threadIdx.x] = 2 * a[k + threadIdx.x];
        bs[threadIdx.x] = b[k + threadIdx.x];
        __syncthreads();
        const float product = as[63 - threadIdx.x] * bs[threadIdx.x ^ 32];
        out[k + threadIdx.x] = product;
        __syncthreads();
    }
}

// Some slots keep an earlier iteration's value, so there can be only one of them.
__global__ void keeps_slots(const float *__restrict__ a, const float *__restrict__ b, int n, float *out)
{
    __shared__ float as[64], bs[64];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        if (k + threadIdx.x < 100)
            as[threadIdx.x] = 2 * a[k + threadIdx.x];
        bs[threadIdx.x] = b[k + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 64; i++)
            sum += as[i] * bs[63 - i];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {64, 256, 320}) {
        scaled<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(64));
        rows<<<1, 64>>>(numbers<float>(3 * n), numbers<float>(n), 3, n, numbers<float>(64));
        may_overlap<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(n));
        float *both = numbers<float>(n + 64);
        may_overlap<<<1, 64>>>(numbers<float>(n), both, n, both + 64);
        keeps_slots<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(64));
    }
    return finish();
}

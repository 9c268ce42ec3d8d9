// Tiles that other code uses before or after their loop, and loops that write global memory.
// RUN:
#include "harness.h"

// The border is set once, and every stage needs it.
static __global__ void bordered(const float *a, float *out, int n)
{
    __shared__ float s[34];
    if (threadIdx.x < 2)
        s[33 * threadIdx.x] = 7 + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x + 1] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + s[threadIdx.x] - s[threadIdx.x + 2];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// One region holds a bias, then the tiles, then partial sums. The last phase also reads what the loop left.
static __global__ void reused(const float *a, const float *bias, float *out, int n)
{
    extern __shared__ float pool[];
    for (int round = 0; round < 2; round++) {
        pool[threadIdx.x] = pool[threadIdx.x + 32] = 2 * bias[32 * round + threadIdx.x];
        __syncthreads();
        float sum = pool[31 - threadIdx.x];
        __syncthreads();
        for (int k = 0; k < n; k += 32) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            pool[threadIdx.x] = a[round + k + threadIdx.x];
            __syncthreads();
            sum = 2 * sum + pool[31 - threadIdx.x] + pool[63 - threadIdx.x];
            __syncthreads();
        }
        pool[32 + threadIdx.x] = sum;
        __syncthreads();
        out[32 * round + threadIdx.x] = pool[63 - threadIdx.x] + pool[threadIdx.x ^ 1];
        __syncthreads();
    }
}

// Two stages of this pass 48 KiB.
// copylift: stages=2
static __global__ void two_loops(const float *a, float *out, int n)
{
    extern __shared__ float pool[];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        pool[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + pool[31 - threadIdx.x];
        __syncthreads();
    }
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        pool[7000 + threadIdx.x] = a[n - 1 - k - threadIdx.x];
        __syncthreads();
        sum += pool[7031 - threadIdx.x] * pool[threadIdx.x ^ 3];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The last iteration fills only part of the tile, and the rest is read afterwards.
static __global__ void ragged_and_read_after(const float *a, float *out, int n)
{
    __shared__ float s[32];
    s[threadIdx.x] = 0;
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: not asynchronous: {{.*}} [tile-keeps-state]
            s[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 32 && k + j < n; j++)
            sum += s[j];
        __syncthreads();
    }
    out[threadIdx.x] = sum + s[31 - threadIdx.x];
}

// Launched in place, each iteration reads what the one before wrote.
__global__ void smooth(const float *in, float *out, int n)
{
    __shared__ float s[32];
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        out[k + threadIdx.x] = s[threadIdx.x] + s[31 - threadIdx.x];
        __syncthreads();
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
    __shared__ float s[34];
    float centre[1] = {0};
    for (int k = 0; k < n; k += 32) {
        __syncthreads();
        if (threadIdx.x < 2)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            s[33 * threadIdx.x] = in[k + 31 * threadIdx.x];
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
        reused<<<1, 32, 64 * sizeof(float)>>>(numbers<float>(n + 1), numbers<float>(64), numbers<float>(64), n);
        two_loops<<<1, 32, 7032 * sizeof(float)>>>(numbers<float>(n), numbers<float>(32), n);
    }
    ragged_and_read_after<<<1, 32>>>(numbers<float>(70), numbers<float>(32), 70);
    launch(numbers<float>(128), numbers<float>(128));
    float *both = numbers<float>(160);
    launch(both, both + 32);
    int *pages = numbers<int>(64), *same = pages;
    reads_after_writing<<<1, 32>>>(pages, same, 5);
    return finish();
}

// Code that this build leaves out, and names that do not mean what they did.
// RUN:
#include "harness.h"

// The other arms only do arithmetic on the thread's own numbers.
template <bool Squared> __global__ void other_arithmetic(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sums[2] = {0, 0};
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        s[threadIdx.x] = in[k * 32 + threadIdx.x];
        __syncthreads();
        if constexpr (Squared)
            sums[0] += s[31 - threadIdx.x] * s[31 - threadIdx.x];
        else
            sums[0] += fabsf(s[31 - threadIdx.x]);
#ifdef ALL_PAIRS
        for (int j = 0; j < 32; j++)
            sums[j & 1] = fmaf(s[j], s[threadIdx.x], sums[j & 1]);
#endif
        __syncthreads();
    }
    out[threadIdx.x] = sums[0] - sums[1];
}

__global__ void other_steps(const float *in, float *out, int n)
{
    __shared__ float skipping[32], scaled[32];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [loop-form]
        skipping[threadIdx.x] = in[k * 32 + threadIdx.x];
        __syncthreads();
        sum += skipping[31 - threadIdx.x];
        __syncthreads();
#ifdef SKIP
        sum = 0;
        ++k;
#endif
    }
    for (int k = 0; k < n; k++) {
        scaled[threadIdx.x] = in[k * 32 + threadIdx.x];
#ifdef SCALE
        scaled[threadIdx.x] *= 2;
#endif
        __syncthreads();
        sum += scaled[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

constexpr int margin = 4;

__device__ int inside(int n, int t)
{
    return margin * n + t;
}

// copylift: rung=tile
__global__ void hidden_names(const float *in, float *out, int n, int m)
{
    __shared__ float a[32], b[32], c[32];
    const int t = threadIdx.x, i = n + t, margin = m;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    a[t] = in[inside(n, t)];
    {
        enum { n = 8 };
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        b[t] = in[i];
    }
#define EDGE 0.5f
    float value = EDGE;
#undef EDGE
#define EDGE 2.5f
    if (t < n)
        value = in[2 * t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [not-editable]
    c[t] = value;
    __syncthreads();
    out[t] = a[31 - t] + b[31 - t] * margin + c[31 - t] * EDGE;
}

#define AFTER (row + 1)

__global__ void cursors(const float *in, float *out, int n)
{
    __shared__ float s[32], u[32];
    float sum = 0;
    int row = 2, next, at = 0;
    for (row = 0, next = AFTER; row < n; row++, next++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [not-editable]
        s[threadIdx.x] = in[next * 32 + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    for (int pass = 0; pass < 2; pass++) {
        for (int k = 0; k < n; k++) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-tile]
            u[threadIdx.x] = in[at + threadIdx.x];
            at += 32;
            __syncthreads();
            sum += u[31 - threadIdx.x] * sizeof(at);
            __syncthreads();
        }
    }
    out[threadIdx.x] = sum;
}

int main()
{
    other_arithmetic<true><<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    other_steps<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    hidden_names<<<1, 32>>>(numbers<float>(44), numbers<float>(32), 3, 2);
    cursors<<<1, 32>>>(numbers<float>(192), numbers<float>(32), 3);
    return finish();
}

// A guard with no else leaves old contents in a tile. Stages change those, so no read may reach them.
// RUN:
#include "harness.h"
#include <cuda_fp16.h>

__global__ void bounded_reads(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-tile]
            s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 32 && k + j < n; j++)
            sum += s[j] * (j + threadIdx.x);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Its block size is known only at run time, and the stride gives a guess.
__global__ void short_last_trip(const float *in, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        const int count = min(64, n - k);
        for (int i = threadIdx.x; i < count; i += 32)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-tile]
            s[i] = in[k + i];
        __syncthreads();
        for (int j = 0; j < count; j++)
            sum += s[j] * (j + threadIdx.x);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void reads_one_more(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: not asynchronous: {{.*}} [tile-keeps-state]
            s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        for (int j = 0; j < 32 && k + j <= n; j++)
            sum += s[j];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The guard is the same in all iterations of the inner loop, but an earlier pass has filled more.
__global__ void earlier_pass(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int width = 32; width > 8; width /= 2) {
        for (int k = 0; k < n; k++) {
            if (threadIdx.x < width)
                // CHECK: :[[@LINE+1]]:17: remark: not asynchronous: {{.*}} [tile-keeps-state]
                s[threadIdx.x] = in[k * 32 + threadIdx.x];
            __syncthreads();
            sum += s[31 - threadIdx.x];
            __syncthreads();
        }
    }
    out[threadIdx.x] = sum;
}

// Two stores share the slots between them, with no else.
__global__ void filled_then_skipped(const float *in, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
    for (int k = 0; k < n; k += 64) {
        for (int i = threadIdx.x; i < 64; i += 32) {
            if (k + i >= n) {
                s[i] = 0;
                continue;
            }
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-element]
            s[i] = in[k + i];
        }
        __syncthreads();
        sum += s[63 - threadIdx.x] - s[threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void other_fills(const float *in, const __half *narrow, float *out, int n)
{
    __shared__ float s[32], scores[32];
    __shared__ __half zeros[32], ones[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    scores[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : -INFINITY;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    zeros[threadIdx.x] = threadIdx.x < n ? narrow[threadIdx.x] : __half(0);
    if (threadIdx.x < n)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
        ones[threadIdx.x] = narrow[threadIdx.x];
    else
        ones[threadIdx.x] = 1.0f;
    if (threadIdx.x < n)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
        s[threadIdx.x] = in[threadIdx.x];
    else
        s[threadIdx.x] = -1;
    __syncthreads();
    const int other = 31 - threadIdx.x;
    out[threadIdx.x] = s[other] + fmaxf(scores[other], -7) + float(zeros[other]) + float(ones[other]);
}

__global__ void other_guards(const float *in, float *out, int rows, int columns)
{
    __shared__ float nested[4][8], masked[4][8];
    const int y = threadIdx.x / 8, x = threadIdx.x % 8;
    if (y < rows) {
        if (x < columns)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
            nested[y][x] = in[y * 8 + x];
        else
            nested[y][x] = 0;
    } else {
        nested[y][x] = 0.0f;
    }
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    masked[y][x] = (y < rows) & (x < columns) ? in[y * 8 + x] : 2;
    __syncthreads();
    out[threadIdx.x] = nested[3 - y][7 - x] + masked[y ^ 1][x];
}

// The fill has a loop of its own.
__global__ void twin_loops(const float *in, float *out, int n)
{
    __shared__ float s[32 * 3];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n) {
            for (int j = 0; j < 3; j++)
                // CHECK: :[[@LINE+1]]:17: remark: {{.*}} stages [async-element]
                s[threadIdx.x * 3 + j] = in[(k + threadIdx.x) * 3 + j];
        } else {
            for (int j = 0; j < 3; j++)
                s[threadIdx.x * 3 + j] = 0;
        }
        __syncthreads();
        sum += s[95 - 3 * threadIdx.x] + s[93 - 3 * threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Here that loop leaves a slot out.
__global__ void unlike_loops(const float *in, float *out, int n)
{
    __shared__ float s[32 * 3];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n) {
            for (int j = 0; j < 3; j++)
                // CHECK: :[[@LINE+1]]:17: remark: not asynchronous: {{.*}} [tile-keeps-state]
                s[threadIdx.x * 3 + j] = in[(k + threadIdx.x) * 3 + j];
        } else {
            for (int j = 1; j < 3; j++)
                s[threadIdx.x * 3 + j] = 0;
        }
        __syncthreads();
        sum += s[95 - 3 * threadIdx.x] + s[93 - 3 * threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main(int count, char **)
{
    twin_loops<<<1, 32>>>(numbers<float>(141 * 3), numbers<float>(32), 141);
    unlike_loops<<<1, 32>>>(numbers<float>(141 * 3), numbers<float>(32), 141);
    other_guards<<<1, 32>>>(numbers<float>(22), numbers<float>(32), 3, 6);
    other_fills<<<1, 32>>>(numbers<float>(13), numbers<__half>(13), numbers<float>(32), 13);
    filled_then_skipped<<<1, 32>>>(numbers<float>(141), numbers<float>(32), 141);
    bounded_reads<<<1, 32>>>(numbers<float>(77), numbers<float>(32), 77);
    short_last_trip<<<1, 32 * count>>>(numbers<float>(141), numbers<float>(32), 141);
    reads_one_more<<<1, 32>>>(numbers<float>(77), numbers<float>(32), 77);
    earlier_pass<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    return finish();
}

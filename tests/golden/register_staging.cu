// Values that reach their store through a local array, across a barrier, or from the iteration before.
// RUN:
#include "harness.h"

// copylift: rung=element
static __global__ void through_arrays(const float *a, const float4 *b, float *out, int n)
{
    __shared__ float s[128], columns[2][128];
    float sum = 0, held[4];
    for (int k = 0; k < n; k += 128) {
        float4 quads[4];
#pragma unroll
        for (int i = 0; i < 4; i++) {
            held[i] = k + 32 * i + threadIdx.x < n ? a[k + 32 * i + threadIdx.x] : 0.0f;
            quads[i] = b[k + 32 * i + threadIdx.x];
        }
        __syncthreads();
#pragma unroll
        for (int j = 0; j < 4; j++) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            s[32 * j + threadIdx.x] = held[j];
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            columns[0][32 * j + threadIdx.x] = quads[j].x;
            columns[1][32 * j + threadIdx.x] = quads[j].w;
        }
        __syncthreads();
        sum = 2 * sum + s[127 - 4 * threadIdx.x] + columns[threadIdx.x % 2][3 * threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

static __global__ void array_traps(float *a, float *out)
{
    __shared__ float s[3][64];
    float shorter[2] = {1, 2}, reversed[2], stale[2];
    for (int i = 0; i < 1; i++)
        shorter[i] = a[32 * i + threadIdx.x];
    for (int i = 0; i < 2; i++)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [value-reused]
        s[0][32 * i + threadIdx.x] = shorter[i];
    for (int i = 0; i < 2; i++)
        reversed[1 - i] = a[32 * i + threadIdx.x];
    for (int i = 0; i < 2; i++)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [value-reused]
        s[1][32 * i + threadIdx.x] = reversed[i];
    for (int i = 0; i < 2; i++)
        stale[i] = a[32 * i + threadIdx.x];
    __syncthreads();
    for (int i = 0; i < 2; i++)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [source-may-be-written]
        s[2][32 * i + threadIdx.x] = stale[i];
    a[31 - threadIdx.x] = -1;
    __syncthreads();
    out[threadIdx.x] = s[0][63 - threadIdx.x] + 2 * s[1][63 - threadIdx.x] + 4 * s[2][31 - threadIdx.x];
}

static __global__ void by_hand(const float *a, float *out, int n, int row)
{
    __shared__ float s[32];
    float sum = 0;
    float ahead = a[row * n + threadIdx.x];
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x] = ahead;
        __syncthreads();
        if (k + 32 < n)
            ahead = a[row * n + k + 32 + threadIdx.x];
        sum = 2 * sum + s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void by_hand_traps(const float *a, float *out, int n)
{
    __shared__ float s[2][32];
    float sum = 0;
    float elsewhere = a[threadIdx.x + 1];
    float stops_early = a[threadIdx.x];
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [value-reused]
        s[0][threadIdx.x] = elsewhere;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [value-reused]
        s[1][threadIdx.x] = stops_early;
        __syncthreads();
        if (k + 1 < n)
            elsewhere = a[32 * (k + 1) + threadIdx.x];
        if (k + 2 < n)
            stops_early = a[32 * (k + 1) + threadIdx.x];
        sum = 2 * sum + s[0][31 - threadIdx.x] - 3 * s[1][threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    through_arrays<<<1, 32>>>(numbers<float>(300), reinterpret_cast<float4 *>(numbers<float>(4 * 384)), numbers<float>(32), 300);
    array_traps<<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    by_hand<<<1, 32>>>(numbers<float>(320), numbers<float>(32), 160, 1);
    by_hand_traps<<<1, 32>>>(numbers<float>(128), numbers<float>(32), 4);
    return finish();
}

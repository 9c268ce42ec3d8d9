// How the chunks of several tiles are distributed, with each source misaligned in turn, and what TMA is spared.
// RUN: --target sm_90
// EXECUTES: with_tail async_16 async_4
#include "harness.h"

// Two whole rounds and part of a third share one test.
// copylift: rung=tile
__global__ void with_tail(const float *a, const float *x, float *out, int n)
{
    __shared__ float rows[16][32], scale[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+2]]:13: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
        for (int i = t; i < 512; i += 64)
            rows[i / 32][i % 32] = a[i / 32 * n + k + i % 32];
        if (t < 32)
            scale[t] = x[k + t];
        __syncthreads();
        for (int j = 0; j < 8; j++)
            sum += rows[t / 4][j * 4 + t % 4] * scale[31 - j * 4 - t % 4];
        __syncthreads();
    }
    out[t] = sum;
}

// The padded tile keeps cp.async, so the loop waits for that in any case.
__global__ void beside_padded(const float4 *a, const float4 *b, float *out, int n)
{
    __shared__ float4 padded[16][9], dense[16][8];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k += 8) {
        padded[y][x] = a[y * n + k + x];
        // CHECK: :[[@LINE+1]]:9: remark: not on the tensor rung: the threads' own 16-byte copies cost as little
        dense[y][x] = b[y * n + k + x];
        __syncthreads();
        sum += padded[15 - y][x].x * dense[y][7 - x].w;
        __syncthreads();
    }
    out[y * 8 + x] = sum;
}

int main()
{
    for (int offsets = 0; offsets < 4; offsets++)
        with_tail<<<1, 64>>>(numbers<float>(16 * 96, offsets / 2), numbers<float>(96, offsets % 2), numbers<float>(64), 96);
    beside_padded<<<1, dim3(8, 16)>>>((const float4 *)numbers<float>(64 * 24), (const float4 *)numbers<float>(64 * 24),
                                      numbers<float>(128), 24);
    return finish();
}

// Direct-to-LDS loads of several tiles, with each source misaligned in turn.
// RUN: --target gfx942,gfx950 --stages 3
// EXECUTES: with_tail direct_16 direct_4
#include "harness.h"

// Two whole rounds and part of a third share one test.
__global__ void with_tail(const float *a, const float *x, float *out, int n)
{
    __shared__ float rows[16][32], scale[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+2]]:13: remark: {{.*}} 16 bytes at a time, 3 stages [async-tile]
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

int main()
{
    for (int offsets = 0; offsets < 4; offsets++)
        with_tail<<<1, 64>>>(numbers<float>(16 * 96, offsets / 2), numbers<float>(96, offsets % 2), numbers<float>(64), 96);
    return finish();
}

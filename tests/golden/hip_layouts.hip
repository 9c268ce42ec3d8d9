// Direct-to-LDS loads take a swizzle, which is applied to their source.
// RUN: --target gfx950,gfx942
#include "harness.h"

// EXECUTES: row_sums direct_16 direct_4
__global__ void row_sums(const float *in, int n, float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'tile' is now swizzled by
    __shared__ float tile[64][32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        for (int i = threadIdx.x; i < 64 * 32; i += 512)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
            tile[i / 32][i % 32] = k + i % 32 < n ? in[i / 32 * n + k + i % 32] : 0.0f;
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += tile[threadIdx.x % 64][i] * i;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {96, 71})
        row_sums<<<1, 512>>>(numbers<float>(64 * n), n, numbers<float>(512));
    return finish();
}

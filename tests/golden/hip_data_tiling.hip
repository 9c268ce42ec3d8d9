// Packed operands on AMD: with a pitch of 1001, every load is still 16 bytes a lane.
// RUN: --experimental-data-tiling --target gfx950
#include "harness.h"

// EXECUTES: gemm direct_16
__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    __shared__ float as[16][16], bs[16][16];
    const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int at = 0; at < k; at += 16) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages, packed where it is misaligned or ragged
        as[ty][tx] = row < m && at + tx < k ? a[row * pitch + at + tx] : 0.0f;
        bs[ty][tx] = at + ty < k && col < n ? b[(at + ty) * pitch + col] : 0.0f;
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += as[ty][i] * bs[i][tx];
        __syncthreads();
    }
    if (row < m && col < n)
        c[row * n + col] = sum;
}

int main()
{
    float *a = numbers<float>(20 * 1001 + 70, 1), *b = numbers<float>(69 * 1001 + 19, 1), *c = numbers<float>(21 * 19);
    hipLaunchKernelGGL(gemm, dim3(2, 2), dim3(16, 16), 0, nullptr, a, b, c, 21, 19, 70, 1001);
    gemm<<<dim3(2, 2), dim3(16, 16)>>>(a, b, numbers<float>(21 * 19), 21, 19, 33, 1001);
    return finish();
}

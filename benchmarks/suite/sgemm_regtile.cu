// A matrix product with 128x128x8 tiles, 8x8 results a thread, and float4 copies.
#include "support.h"

constexpr int BM = 128, BN = 128, BK = 8, THREADS = 256;

__global__ void __launch_bounds__(THREADS) sgemm(const float *A, const float *B, float *C, int N, int K)
{
    __shared__ __align__(16) float As[BM][BK];
    __shared__ __align__(16) float Bs[BK][BN];
    const int tid = threadIdx.x, tx = tid % 16, ty = tid / 16;
    const int ar = tid / 2, ac = tid % 2 * 4, br = tid / 32, bc = tid % 32 * 4;
    const float *a = A + (blockIdx.y * BM + ar) * K + ac, *b = B + br * N + blockIdx.x * BN + bc;
    float acc[8][8] = {};
    for (int k0 = 0; k0 < K; k0 += BK) {
        *(float4 *)&As[ar][ac] = *(const float4 *)(a + k0);
        *(float4 *)&Bs[br][bc] = *(const float4 *)(b + k0 * N);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++)
                    acc[i][j] += As[ty * 8 + i][k] * Bs[k][j / 4 * 64 + tx * 4 + j % 4];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++)
            C[(blockIdx.y * BM + ty * 8 + i) * N + blockIdx.x * BN + j / 4 * 64 + tx * 4 + j % 4] = acc[i][j];
}

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

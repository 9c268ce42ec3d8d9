// sgemm_regtile.cu with two stages of a cuda::pipeline.
#include "../support.h"

#include <cuda/pipeline>

constexpr int BM = 128, BN = 128, BK = 8, THREADS = 256;

__global__ void __launch_bounds__(THREADS) sgemm(const float *A, const float *B, float *C, int N, int K)
{
    __shared__ __align__(16) float As[2][BM][BK];
    __shared__ __align__(16) float Bs[2][BK][BN];
    const int tid = threadIdx.x, tx = tid % 16, ty = tid / 16;
    const int ar = tid / 2, ac = tid % 2 * 4, br = tid / 32, bc = tid % 32 * 4;
    const float *a = A + (blockIdx.y * BM + ar) * K + ac, *b = B + br * N + blockIdx.x * BN + bc;
    float acc[8][8] = {};
    auto pipe = cuda::make_pipeline();
    auto fetch = [&](int k0, int s) {
        pipe.producer_acquire();
        cuda::memcpy_async(&As[s][ar][ac], a + k0, cuda::aligned_size_t<16>(16), pipe);
        cuda::memcpy_async(&Bs[s][br][bc], b + k0 * N, cuda::aligned_size_t<16>(16), pipe);
        pipe.producer_commit();
    };
    if (K > 0)
        fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        cuda::pipeline_consumer_wait_prior<0>(pipe);
        __syncthreads();
        if (k0 + BK < K)
            fetch(k0 + BK, s ^ 1);
#pragma unroll
        for (int k = 0; k < BK; k++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++)
                    acc[i][j] += As[s][ty * 8 + i][k] * Bs[s][k][j / 4 * 64 + tx * 4 + j % 4];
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

// sgemm_column.cu with two stages of a cuda::pipeline.
#include "../support.h"

#include <cuda/pipeline>

constexpr int BM = 64, BN = 64, BK = 8, TM = 8, THREADS = BM * BN / TM;

__global__ void sgemm(const float *A, const float *B, float *C, int N, int K)
{
    __shared__ float As[2][BM * BK], Bs[2][BK * BN];
    const int col = threadIdx.x % BN, row = threadIdx.x / BN;
    const unsigned a_col = threadIdx.x % BK, a_row = threadIdx.x / BK;
    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;
    float acc[TM] = {};
    auto pipe = cuda::make_pipeline();
    auto fetch = [&](int k0, int s) {
        pipe.producer_acquire();
        cuda::memcpy_async(&As[s][a_row * BK + a_col], &A[a_row * K + a_col], cuda::aligned_size_t<4>(4), pipe);
        cuda::memcpy_async(&Bs[s][row * BN + col], &B[row * N + col], cuda::aligned_size_t<4>(4), pipe);
        A += BK;
        B += BK * N;
        pipe.producer_commit();
    };
    if (K > 0)
        fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        cuda::pipeline_consumer_wait_prior<0>(pipe);
        __syncthreads();
        if (k0 + BK < K)
            fetch(k0 + BK, s ^ 1);
        for (int k = 0; k < BK; k++) {
            const float b = Bs[s][k * BN + col];
            for (int i = 0; i < TM; i++)
                acc[i] += As[s][(row * TM + i) * BK + k] * b;
        }
    }
    for (int i = 0; i < TM; i++)
        C[(row * TM + i) * N + col] = acc[i];
}

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

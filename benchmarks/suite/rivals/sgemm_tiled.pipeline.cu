// sgemm_tiled.cu with two stages of a cuda::pipeline.
#include "../support.h"

#include <cuda/pipeline>

constexpr int T = 32;

__global__ void sgemm(const float *A, const float *B, float *C, int M, int N, int K)
{
    __shared__ float As[2][T][T], Bs[2][T][T];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;
    float acc = 0;
    auto pipe = cuda::make_pipeline();
    auto fetch = [&](int k0, int s) {
        pipe.producer_acquire();
        if (row < M && k0 + tx < K)
            cuda::memcpy_async(&As[s][ty][tx], &A[row * K + k0 + tx], cuda::aligned_size_t<4>(4), pipe);
        else
            As[s][ty][tx] = 0;
        if (k0 + ty < K && col < N)
            cuda::memcpy_async(&Bs[s][ty][tx], &B[(k0 + ty) * N + col], cuda::aligned_size_t<4>(4), pipe);
        else
            Bs[s][ty][tx] = 0;
        pipe.producer_commit();
    };
    if (K > 0)
        fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += T, s ^= 1) {
        cuda::pipeline_consumer_wait_prior<0>(pipe);
        __syncthreads();
        if (k0 + T < K)
            fetch(k0 + T, s ^ 1);
        for (int k = 0; k < T; k++)
            acc += As[s][ty][k] * Bs[s][k][tx];
    }
    if (row < M && col < N)
        C[row * N + col] = acc;
}

int main()
{
    const Product<> p;
    sgemm<<<dim3(p.N / T, p.M / T), dim3(T, T)>>>(p.A, p.B, p.C, p.M, p.N, p.K);
    return p.finish();
}

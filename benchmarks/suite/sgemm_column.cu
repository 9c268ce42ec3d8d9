// A matrix product with 64x64x8 tiles, a column of 8 results a thread, and pointers that advance.
#include "support.h"

constexpr int BM = 64, BN = 64, BK = 8, TM = 8, THREADS = BM * BN / TM;

__global__ void sgemm(const float *A, const float *B, float *C, int N, int K)
{
    __shared__ float As[BM * BK], Bs[BK * BN];
    const int col = threadIdx.x % BN, row = threadIdx.x / BN;
    const unsigned a_col = threadIdx.x % BK, a_row = threadIdx.x / BK;
    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;
    float acc[TM] = {};
    for (int k0 = 0; k0 < K; k0 += BK) {
        As[a_row * BK + a_col] = A[a_row * K + a_col];
        Bs[row * BN + col] = B[row * N + col];
        __syncthreads();
        A += BK;
        B += BK * N;
        for (int k = 0; k < BK; k++) {
            const float b = Bs[k * BN + col];
            for (int i = 0; i < TM; i++)
                acc[i] += As[(row * TM + i) * BK + k] * b;
        }
        __syncthreads();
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

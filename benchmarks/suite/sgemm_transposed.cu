// A matrix product with 128x128x8 tiles. A is read as float4, and stored transposed.
#include "support.h"

#define VEC4(x) (*reinterpret_cast<float4 *>(&(x)))

template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(256) sgemm(float *A, float *B, float *C, int N, int K)
{
    __shared__ __align__(16) float As[BK][BM];
    __shared__ __align__(16) float Bs[BK][BN];

    const int tid = threadIdx.x;
    const int tx = tid % (BN / TN), ty = tid / (BN / TN);
    const int aRow = tid / (BK / 4), aCol = tid % (BK / 4) * 4;
    const int bRow = tid / (BN / 4), bCol = tid % (BN / 4) * 4;

    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;

    __align__(16) float acc[TM][TN] = {};
    __align__(16) float staged[4], colA[TM], rowB[TN];

    for (int k0 = 0; k0 < K; k0 += BK) {
        VEC4(staged[0]) = VEC4(A[aRow * K + k0 + aCol]);
        As[aCol + 0][aRow] = staged[0];
        As[aCol + 1][aRow] = staged[1];
        As[aCol + 2][aRow] = staged[2];
        As[aCol + 3][aRow] = staged[3];
        VEC4(Bs[bRow][bCol]) = VEC4(B[(k0 + bRow) * N + bCol]);
        __syncthreads();

#pragma unroll
        for (int k = 0; k < BK; k++) {
            for (int i = 0; i < TM; i += 4) VEC4(colA[i]) = VEC4(As[k][ty * TM + i]);
            for (int j = 0; j < TN; j += 4) VEC4(rowB[j]) = VEC4(Bs[k][tx * TN + j]);
            for (int i = 0; i < TM; i++)
                for (int j = 0; j < TN; j++) acc[i][j] += colA[i] * rowB[j];
        }
        __syncthreads();
    }

    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j += 4) VEC4(C[(ty * TM + i) * N + tx * TN + j]) = VEC4(acc[i][j]);
}

int main()
{
    const Product<> p;
    sgemm<128, 128, 8, 8, 8><<<dim3(p.N / 128, p.M / 128), 256>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

// sgemm_transposed.cu by hand: two stages. B comes by cp.async; A, which is transposed, waits in registers.
#include "../support.h"
#include "cp_async.h"

#define VEC4(x) (*reinterpret_cast<float4 *>(&(x)))

template <int BM, int BN, int BK, int TM, int TN>
__global__ void __launch_bounds__(256, 2) sgemm(float *A, float *B, float *C, int N, int K)
{
    __shared__ __align__(16) float As[2][BK][BM];
    __shared__ __align__(16) float Bs[2][BK][BN];

    const int tid = threadIdx.x;
    const int tx = tid % (BN / TN), ty = tid / (BN / TN);
    const int aRow = tid / (BK / 4), aCol = tid % (BK / 4) * 4;
    const int bRow = tid / (BN / 4), bCol = tid % (BN / 4) * 4;

    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;

    __align__(16) float acc[TM][TN] = {};
    __align__(16) float staged[4], colA[TM], rowB[TN];

    auto fetch = [&](int k0, int s) {
        VEC4(staged[0]) = VEC4(A[aRow * K + k0 + aCol]);
        copy_async(&Bs[s][bRow][bCol], &B[(k0 + bRow) * N + bCol]);
        copy_commit();
    };
    if (K > 0) fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        for (int e = 0; e < 4; e++) As[s][aCol + e][aRow] = staged[e];
        copy_wait();
        __syncthreads();  // publishes stage s, and proves nobody still reads stage s ^ 1
        if (k0 + BK < K) fetch(k0 + BK, s ^ 1);

#pragma unroll
        for (int k = 0; k < BK; k++) {
            for (int i = 0; i < TM; i += 4) VEC4(colA[i]) = VEC4(As[s][k][ty * TM + i]);
            for (int j = 0; j < TN; j += 4) VEC4(rowB[j]) = VEC4(Bs[s][k][tx * TN + j]);
            for (int i = 0; i < TM; i++)
                for (int j = 0; j < TN; j++) acc[i][j] += colA[i] * rowB[j];
        }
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

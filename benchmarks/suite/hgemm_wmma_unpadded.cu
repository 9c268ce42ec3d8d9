// A half-precision product by wmma, on 64x64x32 tiles with no padding.
#include "support.h"

#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

const int BM = 64, BN = 64, BK = 32;

// Any M; C is allocated in whole tiles. N is a multiple of BN, and K of BK.
__global__ void wmmaGemm(const half *__restrict__ A, const half *__restrict__ B, float *__restrict__ C,
                         int M, int N, int K)
{
    __shared__ __align__(32) half sA[BM][BK];
    __shared__ __align__(32) half sB[BK][BN];

    const int warp = threadIdx.x / 32;
    const int warpRow = (warp / 2) * 32, warpCol = (warp % 2) * 32;
    const int row0 = blockIdx.y * BM, col0 = blockIdx.x * BN;

    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b[2];
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) wmma::fill_fragment(c[i][j], 0.0f);

    for (int k0 = 0; k0 < K; k0 += BK) {
        for (int v = threadIdx.x; v < BM * BK / 8; v += blockDim.x) {
            int r = v / (BK / 8), k = v % (BK / 8) * 8;
            if (row0 + r < M)
                *(float4 *)&sA[r][k] = *(const float4 *)&A[(row0 + r) * K + k0 + k];
            else
                *(float4 *)&sA[r][k] = make_float4(0, 0, 0, 0);
        }
        for (int v = threadIdx.x; v < BK * BN / 8; v += blockDim.x) {
            int k = v / (BN / 8), n = v % (BN / 8) * 8;
            *(float4 *)&sB[k][n] = *(const float4 *)&B[(k0 + k) * N + col0 + n];
        }
        __syncthreads();

        for (int kk = 0; kk < BK; kk += 16) {
            for (int i = 0; i < 2; i++) wmma::load_matrix_sync(a[i], &sA[warpRow + 16 * i][kk], BK);
            for (int j = 0; j < 2; j++) wmma::load_matrix_sync(b[j], &sB[kk][warpCol + 16 * j], BN);
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++) wmma::mma_sync(c[i][j], a[i], b[j], c[i][j]);
        }
        __syncthreads();
    }

    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++)
            wmma::store_matrix_sync(C + (row0 + warpRow + 16 * i) * N + col0 + warpCol + 16 * j, c[i][j], N,
                                    wmma::mem_row_major);
}

int main()
{
    const Product<half> p;
    wmmaGemm<<<dim3(p.N / BN, p.M / BM), 128>>>(p.A, p.B, p.C, p.M, p.N, p.K);
    return p.finish();
}

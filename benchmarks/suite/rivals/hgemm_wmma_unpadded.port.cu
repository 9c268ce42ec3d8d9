// hgemm_wmma_unpadded.cu by hand: two stages filled by 16-byte cp.async, with padded rows and leading dimensions to match.
#include "../support.h"
#include "cp_async.h"

#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

const int BM = 64, BN = 64, BK = 32, LDA = BK + 8, LDB = BN + 8;

// Any M; C is allocated in whole tiles. N is a multiple of BN, and K of BK.
__global__ void wmmaGemm(const half *__restrict__ A, const half *__restrict__ B, float *__restrict__ C,
                         int M, int N, int K)
{
    __shared__ __align__(32) half sA[2][BM][LDA];
    __shared__ __align__(32) half sB[2][BK][LDB];

    const int warp = threadIdx.x / 32;
    const int warpRow = (warp / 2) * 32, warpCol = (warp % 2) * 32;
    const int row0 = blockIdx.y * BM, col0 = blockIdx.x * BN;

    wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
    wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b[2];
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> c[2][2];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 2; j++) wmma::fill_fragment(c[i][j], 0.0f);

    auto fetch = [&](int k0, int s) {
        for (int v = threadIdx.x; v < BM * BK / 8; v += blockDim.x) {
            int r = v / (BK / 8), k = v % (BK / 8) * 8;
            copy_async(&sA[s][r][k], &A[min(row0 + r, M - 1) * K + k0 + k], row0 + r < M);
        }
        for (int v = threadIdx.x; v < BK * BN / 8; v += blockDim.x) {
            int k = v / (BN / 8), n = v % (BN / 8) * 8;
            copy_async(&sB[s][k][n], &B[(k0 + k) * N + col0 + n]);
        }
        copy_commit();
    };
    if (K > 0) fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        copy_wait();
        __syncthreads();  // publishes stage s, and proves nobody still reads stage s ^ 1
        if (k0 + BK < K) fetch(k0 + BK, s ^ 1);

        for (int kk = 0; kk < BK; kk += 16) {
            for (int i = 0; i < 2; i++) wmma::load_matrix_sync(a[i], &sA[s][warpRow + 16 * i][kk], LDA);
            for (int j = 0; j < 2; j++) wmma::load_matrix_sync(b[j], &sB[s][kk][warpCol + 16 * j], LDB);
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 2; j++) wmma::mma_sync(c[i][j], a[i], b[j], c[i][j]);
        }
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

// A half-precision matrix product on tensor cores: 64x64x32 tiles with padded rows, 32x32 results a warp.
#include "support.h"

#include <mma.h>

using namespace nvcuda;

constexpr int BM = 64, BN = 64, BK = 32, PAD = 8, THREADS = 128;

__global__ void hgemm(const half *A, const half *B, float *C, int N, int K)
{
    __shared__ __align__(32) half As[BM][BK + PAD];
    __shared__ __align__(32) half Bs[BK][BN + PAD];
    const int tid = threadIdx.x, row = tid / 64 * 32, col = tid / 32 % 2 * 32;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc[2][2];
    for (int i = 0; i < 4; i++)
        wmma::fill_fragment(acc[i / 2][i % 2], 0.0f);
    for (int k0 = 0; k0 < K; k0 += BK) {
        for (int i = tid; i < BM * BK; i += THREADS)
            As[i / BK][i % BK] = A[(blockIdx.y * BM + i / BK) * K + k0 + i % BK];
        for (int i = tid; i < BK * BN; i += THREADS)
            Bs[i / BN][i % BN] = B[(k0 + i / BN) * N + blockIdx.x * BN + i % BN];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < BK; k += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b[2];
            for (int i = 0; i < 2; i++) {
                wmma::load_matrix_sync(a[i], &As[row + 16 * i][k], BK + PAD);
                wmma::load_matrix_sync(b[i], &Bs[k][col + 16 * i], BN + PAD);
            }
            for (int i = 0; i < 4; i++)
                wmma::mma_sync(acc[i / 2][i % 2], a[i / 2], b[i % 2], acc[i / 2][i % 2]);
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        wmma::store_matrix_sync(&C[(blockIdx.y * BM + row + i / 2 * 16) * N + blockIdx.x * BN + col + i % 2 * 16],
                                acc[i / 2][i % 2], N, wmma::mem_row_major);
}

int main()
{
    const Product<half> p;
    hgemm<<<dim3(p.N / BN, p.M / BM), THREADS>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

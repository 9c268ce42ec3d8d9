// A dense layer by wmma, on 128x128x32 tiles inside the dynamic shared memory that its epilogue needs.
#include "support.h"

#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

constexpr int BM = 128, BN = 128, BK = 32, THREADS = 256;
constexpr int LDA = BK + 8, LDB = BN + 8, LDC = BN + 4;

// out = relu(A * B + bias). Eight warps, each with 32 x 64 results.
__global__ void __launch_bounds__(THREADS)
denseRelu(const half *__restrict__ A, const half *__restrict__ B, const float *__restrict__ bias,
          float *__restrict__ out, int N, int K)
{
    extern __shared__ __align__(32) unsigned char pool[];
    half *tileA = reinterpret_cast<half *>(pool);
    half *tileB = tileA + BM * LDA;
    float *tileC = reinterpret_cast<float *>(pool);

    const int tid = threadIdx.x, wr = tid / 64 * 32, wc = tid / 32 % 2 * 64;
    const int row0 = blockIdx.y * BM, col0 = blockIdx.x * BN;
    wmma::fragment<wmma::accumulator, 16, 16, 16, float> acc[2][4];
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++) wmma::fill_fragment(acc[i][j], 0.0f);

    for (int k0 = 0; k0 < K; k0 += BK) {
        for (int r = tid / 4; r < BM; r += THREADS / 4)
            *(uint4 *)(tileA + r * LDA + tid % 4 * 8) = *(const uint4 *)(A + (row0 + r) * K + k0 + tid % 4 * 8);
        for (int r = tid / 16; r < BK; r += THREADS / 16)
            *(uint4 *)(tileB + r * LDB + tid % 16 * 8) = *(const uint4 *)(B + (k0 + r) * N + col0 + tid % 16 * 8);
        __syncthreads();

        for (int kk = 0; kk < BK; kk += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
            for (int i = 0; i < 2; i++) wmma::load_matrix_sync(a[i], tileA + (wr + 16 * i) * LDA + kk, LDA);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                wmma::load_matrix_sync(b, tileB + kk * LDB + wc + 16 * j, LDB);
                for (int i = 0; i < 2; i++) wmma::mma_sync(acc[i][j], a[i], b, acc[i][j]);
            }
        }
        __syncthreads();
    }

    // The results pass through shared memory, so that the stores are coalesced.
    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++)
            wmma::store_matrix_sync(tileC + (wr + 16 * i) * LDC + wc + 16 * j, acc[i][j], LDC, wmma::mem_row_major);
    __syncthreads();
    const int col = tid % BN;
    const float shift = bias[col0 + col];
    for (int r = tid / BN; r < BM; r += THREADS / BN)
        out[(row0 + r) * N + col0 + col] = fmaxf(tileC[r * LDC + col] + shift, 0.0f);
}

int main()
{
    const Product<half> p;
    const float *bias = device_numbers<float>(p.N, 4);
    const int bytes = BM * LDC * sizeof(float);
    cudaFuncSetAttribute(denseRelu, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
    denseRelu<<<dim3(p.N / BN, p.M / BM), THREADS, bytes>>>(p.A, p.B, bias, p.C, p.N, p.K);
    return p.finish();
}

// hgemm_epilogue.cu by hand: two stages inside the dynamic shared memory that the epilogue already needs.
#include "../support.h"
#include "cp_async.h"

#include <cuda_fp16.h>
#include <mma.h>
using namespace nvcuda;

constexpr int BM = 128, BN = 128, BK = 32, THREADS = 256;
constexpr int LDA = BK + 8, LDB = BN + 8, LDC = BN + 4;
constexpr int STAGE = BM * LDA + BK * LDB;  // halves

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

    auto fetch = [&](int k0, int s) {
        for (int r = tid / 4; r < BM; r += THREADS / 4)
            copy_async(tileA + s * STAGE + r * LDA + tid % 4 * 8, A + (row0 + r) * K + k0 + tid % 4 * 8);
        for (int r = tid / 16; r < BK; r += THREADS / 16)
            copy_async(tileB + s * STAGE + r * LDB + tid % 16 * 8, B + (k0 + r) * N + col0 + tid % 16 * 8);
        copy_commit();
    };
    if (K > 0) fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        copy_wait();
        __syncthreads();  // publishes stage s, and proves nobody still reads stage s ^ 1
        if (k0 + BK < K) fetch(k0 + BK, s ^ 1);

        for (int kk = 0; kk < BK; kk += 16) {
            wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a[2];
            wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::row_major> b;
            for (int i = 0; i < 2; i++) wmma::load_matrix_sync(a[i], tileA + s * STAGE + (wr + 16 * i) * LDA + kk, LDA);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                wmma::load_matrix_sync(b, tileB + s * STAGE + kk * LDB + wc + 16 * j, LDB);
                for (int i = 0; i < 2; i++) wmma::mma_sync(acc[i][j], a[i], b, acc[i][j]);
            }
        }
    }
    __syncthreads();  // the results overwrite both stages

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

// expect: overlap, verifies
// A product on the matrix cores of gfx950.
#include "check.h"

typedef _Float16 f16;
typedef f16 f16x4 __attribute__((ext_vector_type(4)));
typedef float f32x4 __attribute__((ext_vector_type(4)));
constexpr int TILE = 64, BK = 32;

// C = A * transpose(B). Four waves of 64 lanes, each with 16 rows of the tile.
__global__ void __launch_bounds__(256)
gemm(const f16 *__restrict__ A, const f16 *__restrict__ B, float *__restrict__ C, int N, int K)
{
    __shared__ __attribute__((aligned(16))) f16 As[TILE][BK];
    __shared__ __attribute__((aligned(16))) f16 Bs[TILE][BK];
    const int tid = threadIdx.x, wave = tid / 64, line = tid % 16, quad = tid % 64 / 16 * 4;
    const int r = tid / 4, c = tid % 4 * 8;
    const int m0 = blockIdx.y * TILE, n0 = blockIdx.x * TILE;

    f32x4 acc[TILE / 16] = {};
    for (int k0 = 0; k0 < K; k0 += BK) {
        *(float4 *)&As[r][c] = *(const float4 *)&A[(m0 + r) * K + k0 + c];
        *(float4 *)&Bs[r][c] = *(const float4 *)&B[(n0 + r) * K + k0 + c];
        __syncthreads();
        for (int kk = 0; kk < BK; kk += 16) {
            f16x4 a = *(const f16x4 *)&As[wave * 16 + line][kk + quad];
            for (int j = 0; j < TILE / 16; j++) {
                f16x4 b = *(const f16x4 *)&Bs[j * 16 + line][kk + quad];
                acc[j] = __builtin_amdgcn_mfma_f32_16x16x16f16(a, b, acc[j], 0, 0, 0);
            }
        }
        __syncthreads();
    }
    for (int j = 0; j < TILE / 16; j++)
        for (int e = 0; e < 4; e++) C[(m0 + wave * 16 + quad + e) * N + n0 + j * 16 + line] = acc[j][e];
}

static void run(const char *what, int M, int N, int K)
{
    vector<f16> A = ints<f16>(M * K, 17), B = ints<f16>(N * K, 18);
    vector<float> C(M * N, 0);
    f16 *dA = upload(A), *dB = upload(B);
    float *dC = upload(vector<float>(M * N, -1));
    gemm<<<dim3(N / TILE, M / TILE), 256>>>(dA, dB, dC, N, K);
    for (int i = 0; i < M * N; i++)
        for (int k = 0; k < K; k++) C[i] += (float)A[i / N * K + k] * (float)B[i % N * K + k];
    verify(what, dC, C);
}

int main()
{
    run("several trips", 64, 128, 160);
    run("two trips", 128, 64, 64);
    run("one trip", 64, 64, 32);
    return finish();
}

// hgemm_mma.cu by hand: two stages filled by 16-byte cp.async, and rows padded by 16 bytes for ldmatrix.
#include "../support.h"
#include "cp_async.h"

#include <cuda_fp16.h>
#include <cstdint>

#define BM 64
#define BN 64
#define BK 32

#define SMEM(p) static_cast<uint32_t>(__cvta_generic_to_shared(p))
#define LDSM4(r, addr) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(addr))
#define LDSM2_T(r, addr) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(addr))
#define MMA(d, a, b) \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 " \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// Four warps, each with a 32 x 32 corner of the block's tile.
__global__ void __launch_bounds__(128) hgemm(const half *A, const half *B, float *C, int N, int K)
{
    __shared__ __align__(16) half As[2][BM][BK + 8];
    __shared__ __align__(16) half Bs[2][BK][BN + 8];

    const int tid = threadIdx.x, lane = tid % 32, warp = tid / 32;
    const int wm = warp / 2 * 32, wn = warp % 2 * 32;
    const int m0 = blockIdx.y * BM, n0 = blockIdx.x * BN;
    float acc[2][4][4] = {};

    auto fetch = [&](int k0, int s) {
#pragma unroll
        for (int pass = 0; pass < 2; pass++) {
            int ar = pass * 32 + tid / 4, ac = tid % 4 * 8;
            int br = pass * 16 + tid / 8, bc = tid % 8 * 8;
            copy_async(&As[s][ar][ac], &A[(m0 + ar) * K + k0 + ac]);
            copy_async(&Bs[s][br][bc], &B[(k0 + br) * N + n0 + bc]);
        }
        copy_commit();
    };
    if (K > 0) fetch(0, 0);
    for (int k0 = 0, s = 0; k0 < K; k0 += BK, s ^= 1) {
        copy_wait();
        __syncthreads();  // publishes stage s, and proves nobody still reads stage s ^ 1
        if (k0 + BK < K) fetch(k0 + BK, s ^ 1);

#pragma unroll
        for (int kk = 0; kk < BK; kk += 16) {
            uint32_t a[2][4], b[4][2];
            for (int i = 0; i < 2; i++) LDSM4(a[i], SMEM(&As[s][wm + i * 16 + lane % 16][kk + lane / 16 * 8]));
            for (int j = 0; j < 4; j++) LDSM2_T(b[j], SMEM(&Bs[s][kk + lane % 16][wn + j * 8]));
            for (int i = 0; i < 2; i++)
                for (int j = 0; j < 4; j++) MMA(acc[i][j], a[i], b[j]);
        }
    }

    for (int i = 0; i < 2; i++)
        for (int j = 0; j < 4; j++) {
            float *c = C + (m0 + wm + i * 16 + lane / 4) * N + n0 + wn + j * 8 + lane % 4 * 2;
            *(float2 *)c = make_float2(acc[i][j][0], acc[i][j][1]);
            *(float2 *)(c + 8 * N) = make_float2(acc[i][j][2], acc[i][j][3]);
        }
}

int main()
{
    const Product<half> p;
    hgemm<<<dim3(p.N / BN, p.M / BM), 128>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

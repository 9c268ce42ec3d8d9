// Attention by mma.sync, with rectified scores for weights. An iteration loads keys, computes, and then loads values.
#include "support.h"

#include <cuda_fp16.h>
#include <cstdint>

constexpr int D = 32, BQ = 64, BKV = 32, PITCH = D + 8;

__device__ inline void ldsm(uint32_t *r, const half *p)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"((uint32_t)__cvta_generic_to_shared(p)));
}
__device__ inline void ldsm_trans(uint32_t *r, const half *p)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"((uint32_t)__cvta_generic_to_shared(p)));
}
__device__ inline void mma(float *d, const uint32_t *a, const uint32_t *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}
__device__ inline uint32_t weights(float s0, float s1)
{
    half2 h = __floats2half2_rn(fmaxf(s0, 0.0f), fmaxf(s1, 0.0f));
    return *reinterpret_cast<uint32_t *>(&h);
}

__global__ void __launch_bounds__(128)
attention(const half *__restrict__ Q, const half *__restrict__ K, const half *__restrict__ V, float *__restrict__ O, int len)
{
    __shared__ __align__(16) half Qs[BQ][PITCH];
    __shared__ __align__(16) half Ks[BKV][PITCH];
    __shared__ __align__(16) half Vs[BKV][PITCH];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const int r = threadIdx.x / 4, c = threadIdx.x % 4 * 8;
    const uint4 zero = make_uint4(0, 0, 0, 0);

    for (int i = r; i < BQ; i += 32) *(uint4 *)&Qs[i][c] = *(const uint4 *)&Q[(blockIdx.x * BQ + i) * D + c];
    __syncthreads();
    uint32_t q[2][4];
    for (int h = 0; h < 2; h++) ldsm(q[h], &Qs[warp * 16 + lane % 16][h * 16 + lane / 16 * 8]);

    float o[D / 8][4] = {};
    for (int j0 = 0; j0 < len; j0 += BKV) {
        *(uint4 *)&Ks[r][c] = j0 + r < len ? *(const uint4 *)&K[(j0 + r) * D + c] : zero;
        __syncthreads();

        uint32_t p[BKV / 4], frag[4];
#pragma unroll
        for (int n = 0; n < BKV / 8; n++) {
            float s[4] = {};
            ldsm(frag, &Ks[n * 8 + lane % 8][lane / 8 * 8]);
            mma(s, q[0], frag);
            mma(s, q[1], frag + 2);
            p[2 * n] = weights(s[0], s[1]);
            p[2 * n + 1] = weights(s[2], s[3]);
        }

        *(uint4 *)&Vs[r][c] = j0 + r < len ? *(const uint4 *)&V[(j0 + r) * D + c] : zero;
        __syncthreads();

#pragma unroll
        for (int n = 0; n < D / 8; n++) {
            ldsm_trans(frag, &Vs[lane][n * 8]);
            mma(o[n], p, frag);
            mma(o[n], p + 4, frag + 2);
        }
        __syncthreads();
    }

    float *out = O + (blockIdx.x * BQ + warp * 16 + lane / 4) * D + lane % 4 * 2;
    for (int n = 0; n < D / 8; n++)
        for (int e = 0; e < 4; e++) out[e / 2 * 8 * D + n * 8 + e % 2] = o[n][e];
}

int main()
{
    const int queries = SIZE(65536, 64), length = SIZE(4096, 96);
    half *Q = device_numbers<half>(queries * D, 1), *K = device_numbers<half>(length * D, 2);
    half *V = device_numbers<half>(length * D, 3);
    float *out = device_numbers<float>(queries * D, 4);
    attention<<<queries / BQ, 128>>>(Q, K, V, out, length);
    return print_checksum(out, queries * D);
}

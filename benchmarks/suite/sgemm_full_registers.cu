// A register-tiled product just inside the 128 registers that two resident blocks allow.
#include "support.h"

constexpr int ROWS = 128, COLS = 128, DEPTH = 8, PER = 8;

__global__ void product(const float *lhs, const float *rhs, float *out, int n, int k)
{
    __shared__ __align__(16) float left[ROWS][DEPTH];
    __shared__ __align__(16) float right[DEPTH][COLS];

    const int tx = threadIdx.x, ty = threadIdx.y;
    const int t = ty * 16 + tx;
    const int lr = t >> 1, lc = (t & 1) << 2;
    const int rr = t >> 5, rc = (t & 31) << 2;
    const int top = blockIdx.y * ROWS, side = blockIdx.x * COLS;

    float sum[PER][PER] = {};
    for (int tile = 0; tile < (k + DEPTH - 1) / DEPTH; tile++) {
        const int d0 = tile * DEPTH;
        *(float4 *)&left[lr][lc] = *(const float4 *)&lhs[(top + lr) * k + d0 + lc];
        *(float4 *)&right[rr][rc] = *(const float4 *)&rhs[(d0 + rr) * n + side + rc];
        __syncthreads();
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
#pragma unroll
            for (int i = 0; i < PER; i++)
#pragma unroll
                for (int j = 0; j < PER; j++)
                    sum[i][j] += left[ty * PER + i][d] * right[d][tx * PER + j];
        __syncthreads();
    }

#pragma unroll
    for (int i = 0; i < PER; i++) {
        float4 *row = (float4 *)&out[(top + ty * PER + i) * n + side + tx * PER];
        row[0] = make_float4(sum[i][0], sum[i][1], sum[i][2], sum[i][3]);
        row[1] = make_float4(sum[i][4], sum[i][5], sum[i][6], sum[i][7]);
    }
}

int main()
{
    const Product<> p;
    product<<<dim3(p.N / COLS, p.M / ROWS), dim3(16, 16)>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

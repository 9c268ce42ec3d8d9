// A half-precision product by mma.sync, on 128x128x64 tiles in dynamic shared memory, with no padding.
#include "support.h"

#include <cuda_fp16.h>

template <bool Transposed> __device__ void load_matrices(unsigned (&r)[4], const half *row)
{
    const unsigned address = static_cast<unsigned>(__cvta_generic_to_shared(row));
    if constexpr (Transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address));
}

__device__ void multiply(float (&sum)[4], const unsigned (&a)[4], const unsigned *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

template <int Rows, int Columns, int Threads> __device__ void load_tile(half *tile, const half *matrix, int pitch)
{
#pragma unroll
    for (int first = 0; first < Rows * Columns; first += Threads * 8) {
        const unsigned at = first + threadIdx.x * 8;
        *reinterpret_cast<uint4 *>(tile + at) = *reinterpret_cast<const uint4 *>(matrix + at / Columns * pitch + at % Columns);
    }
}

// Eight warps, each with half of the tile's rows and a quarter of its columns.
template <int Side, int Depth>
__global__ void __launch_bounds__(256) hgemm(const half *__restrict__ A, const half *__restrict__ B, float *C, int N, int K)
{
    extern __shared__ __align__(16) half pool[];
    half *left = pool, *right = pool + Side * Depth;
    const int lane = threadIdx.x % 32, top = threadIdx.x / 128 * (Side / 2), edge = threadIdx.x / 32 % 4 * (Side / 4);
    float sums[Side / 32][Side / 32][4] = {};
    for (int k0 = 0; k0 < K; k0 += Depth) {
        load_tile<Side, Depth, 256>(left, A + blockIdx.y * Side * K + k0, K);
        load_tile<Depth, Side, 256>(right, B + k0 * N + blockIdx.x * Side, N);
        __syncthreads();
        for (int k = 0; k < Depth; k += 16) {
            unsigned a[4], b[Side / 64][4];
            for (int j = 0; j < Side / 64; j++)
                load_matrices<true>(b[j], right + (k + lane % 16) * Side + edge + j * 16 + lane / 16 * 8);
            for (int i = 0; i < Side / 32; i++) {
                load_matrices<false>(a, left + (top + i * 16 + lane % 16) * Depth + k + lane / 16 * 8);
                for (int j = 0; j < Side / 32; j++)
                    multiply(sums[i][j], a, b[j / 2] + j % 2 * 2);
            }
        }
        __syncthreads();
    }
    C += (blockIdx.y * Side + top + lane / 4) * N + blockIdx.x * Side + edge + lane % 4 * 2;
    for (int i = 0; i < Side / 32; i++)
        for (int j = 0; j < Side / 32; j++)
            for (int e = 0; e < 4; e++)
                C[(i * 16 + e / 2 * 8) * N + j * 8 + e % 2] = sums[i][j][e];
}

int main()
{
    const Product<half> p;
    const auto kernel = hgemm<128, 64>;
    kernel<<<dim3(p.N / 128, p.M / 128), 256, 2 * 128 * 64 * sizeof(half)>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

// A half-precision product by mma.sync, on 64x64x64 tiles with the author's own XOR swizzle.
#include "support.h"

#include <cuda_fp16.h>
#include <cstdint>

constexpr int kTile = 64, kDepth = 64, kThreads = 128;

// Byte offset of a 16-byte chunk in a tile whose rows hold WIDTH halves.
template <int WIDTH> __device__ __forceinline__ uint32_t chunk_offset(int row, int chunk)
{
    if constexpr (WIDTH >= 64) chunk ^= row & 7;
    else chunk ^= (row >> 1) & 3;
    return row * WIDTH * sizeof(half) + chunk * 16;
}

template <int ROWS, int WIDTH> __device__ __forceinline__ void fill_tile(half *tile, const half *src, int ld, int tid)
{
    constexpr int chunks = WIDTH / 8;
#pragma unroll
    for (int i = 0; i < ROWS * chunks / kThreads; i++) {
        const int row = (i * kThreads + tid) / chunks, chunk = (i * kThreads + tid) % chunks;
        char *dst = reinterpret_cast<char *>(tile) + chunk_offset<WIDTH>(row, chunk);
        *reinterpret_cast<uint4 *>(dst) = *reinterpret_cast<const uint4 *>(src + row * ld + chunk * 8);
    }
}

template <int COUNT> __device__ __forceinline__ void load_fragment(uint32_t (&r)[COUNT], uint32_t addr)
{
    if constexpr (COUNT == 4)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(addr));
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(addr));
}

__device__ __forceinline__ void mma(float (&d)[4], const uint32_t (&a)[4], const uint32_t (&b)[2])
{
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

// y = x * transpose(w). A warp owns 16 rows of the tile.
__global__ void __launch_bounds__(kThreads)
linear(const half *__restrict__ x, const half *__restrict__ w, float *__restrict__ y, int n, int k)
{
    __shared__ __align__(128) half x_tile[kTile * kDepth];
    __shared__ __align__(128) half w_tile[kTile * kDepth];
    const int tid = threadIdx.x, lane = tid & 31, warp = tid >> 5;
    const uint32_t x_base = __cvta_generic_to_shared(x_tile), w_base = __cvta_generic_to_shared(w_tile);

    x += blockIdx.y * kTile * k;
    w += blockIdx.x * kTile * k;
    float acc[kTile / 8][4] = {};
    for (int step = 0; step < k / kDepth; step++) {
        fill_tile<kTile, kDepth>(x_tile, x, k, tid);
        fill_tile<kTile, kDepth>(w_tile, w, k, tid);
        x += kDepth;
        w += kDepth;
        __syncthreads();
#pragma unroll
        for (int chunk = 0; chunk < kDepth / 8; chunk += 2) {
            uint32_t a[4], b[2];
            load_fragment(a, x_base + chunk_offset<kDepth>(warp * 16 + (lane & 15), chunk + (lane >> 4)));
            const uint32_t w_addr = w_base + chunk_offset<kDepth>(lane & 7, chunk + ((lane >> 3) & 1));
#pragma unroll
            for (int j = 0; j < kTile / 8; j++) {
                load_fragment(b, w_addr + j * 8 * kDepth * sizeof(half));
                mma(acc[j], a, b);
            }
        }
        __syncthreads();
    }

    y += (blockIdx.y * kTile + warp * 16 + lane / 4) * n + blockIdx.x * kTile + lane % 4 * 2;
    for (int j = 0; j < kTile / 8; j++)
        for (int e = 0; e < 4; e++) y[e / 2 * 8 * n + j * 8 + e % 2] = acc[j][e];
}

int main()
{
    const Product<half> p;
    linear<<<dim3(p.N / kTile, p.M / kTile), kThreads>>>(p.A, p.B, p.C, p.N, p.K);
    return p.finish();
}

// RUN: --promote --target gfx950,gfx1250
// EXECUTES: product tensor_load_2d direct_16
// EXECUTES: weigh direct_16
#include "harness.h"
#include <copylift/async.h>

__global__ void product(const float *A, const float *B, float *C, int N, int K)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(16, 16);
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && K >= 16) {
        __shared__ __align__(16) float A_tile_stages[2][16][16];
        __shared__ __align__(16) float B_tile_stages[2][16][16 + 4];
        const int tx = threadIdx.x, ty = threadIdx.y;
        k_end = K / 16 * 16;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &A_tile = A_tile_stages[pipe.current_stage()];
                const auto B_tile = copylift::padded_view<16, 4>(B_tile_stages[pipe.current_stage()]);
                if (lifted) {
                    copylift::load_tensors<16, 16>(
                        copylift::make_tile<16, 16>(&A_tile[0][0],
                            [&](unsigned r, int c) { return &A[int(blockIdx.y * blockDim.y + r) * K + (k0 + c)]; }),
                        copylift::make_tile<16, 16, 20>(&B_tile[0][0],
                            [&](unsigned r, int c) { return &B[(int)(blockIdx.x * blockDim.x + r) * K + (k0 + c)]; }));
                } else {
                    A_tile[ty][tx] = A[row * K + (k0 + tx)];
                    B_tile[ty][tx] = B[int(blockIdx.x * blockDim.x + ty) * K + (k0 + tx)];
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 16) {
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 16);
            auto &A_tile = A_tile_stages[pipe.current_stage()];
            const auto B_tile = copylift::padded_view<16, 4>(B_tile_stages[pipe.current_stage()]);
            for (int k = k0; k < k0 + 16; k++)
                sum += A_tile[ty][k - k0] * B_tile[tx][k - k0];
        }
    }
    for (int k = k_end; k < K; k++)
        sum += A[row * K + k] * B[col * K + k];
    C[row * N + col] = sum;
}

__global__ void weigh(const float4 *bodies, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(128);
    float sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int j_end = 0;
    if (blockDim.x == 128 && blockDim.y == 1 && blockDim.z == 1 && n >= 32) {
        __shared__ float4 bodies_tile_stages[2][64];
        const int tx = threadIdx.x;
        j_end = n;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int j0) {
            if (j0 < j_end) {
                auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
                const int length = j_end - j0 < 64 ? j_end - j0 : 64;
                if (lifted) {
                    copylift::load_tensors<128>(
                        copylift::make_tile<1, 64>(&bodies_tile[0], [&](int, int c) { return &bodies[j0 + c]; })
                            .only_where([&](int, int c) { return c < length; }, float4()));
                } else {
                    #pragma unroll 1
                    for (int e = tx; e < 64; e += 128)
                        bodies_tile[e] = e < length ? bodies[j0 + e] : float4();
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int j0 = 0; j0 < j_end; j0 += 64) {
            const int length = j_end - j0 < 64 ? j_end - j0 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(j0 + 64);
            auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
            for (int j = j0; j < j0 + length; j++) {
                const float4 body = bodies_tile[j - j0];
                sum += body.w * (body.x - threadIdx.x);
            }
        }
    }
    for (int j = j_end; j < n; j++) {
        const float4 body = bodies[j];
        sum += body.w * (body.x - threadIdx.x);
    }
    out[threadIdx.x] = sum;
}

int main()
{
    product<<<2, dim3(16, 16)>>>(numbers<float>(16 * 100), numbers<float>(32 * 100), numbers<float>(16 * 32), 32, 100);
    weigh<<<1, 128>>>(reinterpret_cast<float4 *>(numbers<float>(4 * 300)), numbers<float>(128), 300);
    return finish();
}

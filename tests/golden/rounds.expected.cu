// How the chunks of several tiles are distributed, with each source misaligned in turn, and what TMA is spared.
// RUN: --target sm_90
// EXECUTES: with_tail async_16 async_4
#include "harness.h"
#include <copylift/async.h>

// Two whole rounds and part of a third share one test.
// copylift: rung=tile
__global__ void with_tail(const float *a, const float *x, float *out, int n)
{
    __shared__ __align__(16) float rows_stages[2][16][32 + 4], scale_stages[2][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &rows = rows_stages[pipe.current_stage()];
            auto &scale = scale_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+2]]:13: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<16, 32, 36>(&rows[0][0], [&](int r, int c) { return &a[r * n + k + c]; }),
                    copylift::make_tile<1, 32>(&scale[0], [&](int, int c) { return &x[k + c]; }))) {
                #pragma unroll 1
                for (int i = t; i < 512; i += 64)
                    rows[i / 32][i % 32] = a[i / 32 * n + k + i % 32];
                if (t < 32)
                    scale[t] = x[k + t];
            }
        }
        pipe.commit_stage();
    }, rows_stages, scale_stages);
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 32);
        auto &rows = rows_stages[pipe.current_stage()];
        auto &scale = scale_stages[pipe.current_stage()];
        for (int j = 0; j < 8; j++)
            sum += rows[t / 4][j * 4 + t % 4] * scale[31 - j * 4 - t % 4];
    }
    out[t] = sum;
}

// The padded tile keeps cp.async, so the loop waits for that in any case.
__global__ void beside_padded(const float4 *a, const float4 *b, float *out, int n)
{
    __shared__ float4 padded_stages[2][16][9], dense_stages[2][16][8];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &padded = padded_stages[pipe.current_stage()];
            auto &dense = dense_stages[pipe.current_stage()];
            copylift::copy_async(padded[y][x], a[y * n + k + x]);
            // CHECK: :[[@LINE+1]]:9: remark: not on the tensor rung: the threads' own 16-byte copies cost as little
            copylift::copy_async(dense[y][x], b[y * n + k + x]);
        }
        pipe.commit_stage();
    }, padded_stages, dense_stages);
    prefetch(0);
    for (int k = 0; k < n; k += 8) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 8);
        auto &padded = padded_stages[pipe.current_stage()];
        auto &dense = dense_stages[pipe.current_stage()];
        sum += padded[15 - y][x].x * dense[y][7 - x].w;
    }
    out[y * 8 + x] = sum;
}

int main()
{
    for (int offsets = 0; offsets < 4; offsets++)
        with_tail<<<1, 64>>>(numbers<float>(16 * 96, offsets / 2), numbers<float>(96, offsets % 2), numbers<float>(64), 96);
    beside_padded<<<1, dim3(8, 16)>>>((const float4 *)numbers<float>(64 * 24), (const float4 *)numbers<float>(64 * 24),
                                      numbers<float>(128), 24);
    return finish();
}

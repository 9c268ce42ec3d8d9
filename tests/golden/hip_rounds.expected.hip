// Direct-to-LDS loads of several tiles, with each source misaligned in turn.
// RUN: --target gfx942,gfx950 --stages 3
// EXECUTES: with_tail direct_16 direct_4
#include "harness.h"
#include <copylift/async.h>

// Two whole rounds and part of a third share one test.
__global__ void with_tail(const float *a, const float *x, float *out, int n)
{
    __shared__ __align__(16) float rows_stages[3][16][32], scale_stages[3][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            const auto rows = copylift::swizzled_view<32, 4, 1, 8>(rows_stages[pipe.current_stage()]);
            auto &scale = scale_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+2]]:13: remark: {{.*}} 16 bytes at a time, 3 stages [async-tile]
            if (!copylift::try_load_tiles<64>(pipe,
                    copylift::make_tile<16, 32>(&rows[0][0], [&](int r, int c) { return &a[r * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 1, 8>()),
                    copylift::make_tile<1, 32>(&scale[0], [&](int, int c) { return &x[k + c]; }))) {
                #pragma unroll 1
                for (int i = t; i < 512; i += 64)
                    rows[i / 32][i % 32] = a[i / 32 * n + k + i % 32];
                if (t < 32)
                    scale[t] = x[k + t];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>(pipe);
        __syncthreads();
        prefetch();
        const auto rows = copylift::swizzled_view<32, 4, 1, 8>(rows_stages[pipe.current_stage()]);
        auto &scale = scale_stages[pipe.current_stage()];
        for (int j = 0; j < 8; j++)
            sum += rows[t / 4][j * 4 + t % 4] * scale[31 - j * 4 - t % 4];
    }
    out[t] = sum;
}

int main()
{
    for (int offsets = 0; offsets < 4; offsets++)
        with_tail<<<1, 64>>>(numbers<float>(16 * 96, offsets / 2), numbers<float>(96, offsets % 2), numbers<float>(64), 96);
    return finish();
}

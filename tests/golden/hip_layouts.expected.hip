// Direct-to-LDS loads take a swizzle, which is applied to their source.
// RUN: --target gfx950,gfx942
#include "harness.h"
#include <copylift/async.h>

// EXECUTES: row_sums direct_16 direct_4
__global__ void row_sums(const float *in, int n, float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'tile' is now swizzled by
    __shared__ __align__(16) float tile_stages[2][64][32];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            const auto tile = copylift::swizzled_view<32, 4, 1, 8>(tile_stages[pipe.current_stage()]);
            if (!copylift::try_load_tiles<512>(
                    copylift::make_tile<64, 32>(&tile[0][0], [&](int r, int c) { return &in[r * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 1, 8>())
                        .only_where([&](int, int c) { return k + c < n; }, 0.0f))) {
                #pragma unroll 1
                for (int i = threadIdx.x; i < 64 * 32; i += 512)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
                    tile[i / 32][i % 32] = k + i % 32 < n ? in[i / 32 * n + k + i % 32] : 0.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 32);
        const auto tile = copylift::swizzled_view<32, 4, 1, 8>(tile_stages[pipe.current_stage()]);
        for (int i = 0; i < 32; i++)
            sum += tile[threadIdx.x % 64][i] * i;
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {96, 71})
        row_sums<<<1, 512>>>(numbers<float>(64 * n), n, numbers<float>(512));
    return finish();
}

// Direct-to-LDS loads take a swizzle, which is applied to their source.
// RUN: --layout auto --all --target gfx950,gfx942
#include "harness.h"
#include <copylift/async.h>

// EXECUTES: row_sums direct_16 direct_4
__global__ void row_sums(const float *in, int n, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(64);
    // CHECK: :[[@LINE+1]]:22: remark: 'tile' is now swizzled by
    __shared__ __align__(16) float tile_stages[2][64][32];
    float sum = 0;
    copylift::pipeline<2> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            const auto tile = copylift::swizzled_view<32, 4, 1, 8>(tile_stages[pipe.current_stage()]);
            if (lifted) {
                copylift::load_tiles<64>(
                    copylift::make_tile<64, 32>(&tile[0][0],
                        [&](int r, int c) { return &in[r * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 1, 8>())
                        .only_where([&](int, int c) { return k + c < n; }, 0.0f));
            } else {
                #pragma unroll 1
                for (int i = threadIdx.x; i < 64 * 32; i += 64)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
                    tile[i / 32][i % 32] = k + i % 32 < n ? in[i / 32 * n + k + i % 32] : 0.0f;
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch();
        const auto tile = copylift::swizzled_view<32, 4, 1, 8>(tile_stages[pipe.current_stage()]);
        for (int i = 0; i < 32; i++)
            sum += tile[threadIdx.x][i] * i;
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {96, 71})
        row_sums<<<1, 64>>>(numbers<float>(64 * n), n, numbers<float>(64));
    return finish();
}

// Packed operands on AMD: with a pitch of 1001, every load is still 16 bytes a lane.
// RUN: --experimental-data-tiling --target gfx950
#include "harness.h"
#include <copylift/tensor.h>

// EXECUTES: gemm direct_16
template <class Map1, class Map2>
__device__ __forceinline__ void gemm_body(const Map1 &a_map, const Map2 &b_map, const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    const bool lifted = copylift::block_is(a_map, 16, 16, 1);
    auto tma = copylift::make_engine<2, 0, 16, 16>(a_map, lifted);
    __shared__ __align__(128) float as_stages[2][16][16], bs_stages[2][16][16];
    const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int at) {
        if (at < k) {
            auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages, packed where it is misaligned or ragged
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<16, 16>(&as[0][0],
                        [&](unsigned tile_row, int tile_col) { return &a[int(blockIdx.y * 16 + tile_row) * pitch + at + tile_col]; })
                        .only_where([&](unsigned tile_row, int tile_col) { return int(blockIdx.y * 16 + tile_row) < m && at + tile_col < k; }, 0.0f), a_map, at, blockIdx.y * 16),
                    copylift::in_tensor(copylift::make_tile<16, 16>(&bs[0][0],
                        [&](int tile_row, unsigned tile_col) { return &b[(at + tile_row) * pitch + int(blockIdx.x * 16 + tile_col)]; })
                        .only_where([&](int tile_row, unsigned tile_col) { return at + tile_row < k && int(blockIdx.x * 16 + tile_col) < n; }, 0.0f), b_map, blockIdx.x * 16, at));
            } else {
                as[ty][tx] = row < m && at + tx < k ? a[row * pitch + at + tx] : 0.0f;
                bs[ty][tx] = at + ty < k && col < n ? b[(at + ty) * pitch + col] : 0.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int at = 0; at < k; at += 16) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(at + 16);
        auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
        for (int i = 0; i < 16; i++)
            sum += as[ty][i] * bs[i][tx];
    }
    if (row < m && col < n)
        c[row * n + col] = sum;
}

__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{ gemm_body(copylift::no_map(), copylift::no_map(), a, b, c, m, n, k, pitch); }

__global__ void gemm_packed(const copylift::packed_map<16, 16> a_map,
    const copylift::packed_map<16, 16> b_map,
    const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{ gemm_body(a_map, b_map, a, b, c, m, n, k, pitch); }

// Launches gemm, or gemm_packed where the device and the arguments allow it.
inline void gemm_launch(copylift::launch_config launch, const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    copylift::packed_operand<16, 16> a_tiles(launch);
    copylift::packed_operand<16, 16> b_tiles(launch);
    if (launch.shared_size == 0 && launch.block_is(16, 16) &&
        copylift::is_positive(k) &&
        a_tiles.describe_tensor(a, 0, copylift::axis(4, copylift::trips_over(k, 16) * 16).ending_at(k),
            copylift::axis(copylift::range(pitch) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(m)) &&
        b_tiles.describe_tensor(b, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 16).ending_at(n),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(k, 16) * 16).ending_at(k)) &&
        copylift::pack_operands(a_tiles, b_tiles))
        return launch.run(gemm_packed, a_tiles.tile_map, b_tiles.tile_map, a, b, c, m, n, k, pitch);
    launch.run(gemm, a, b, c, m, n, k, pitch);
}

int main()
{
    float *a = numbers<float>(20 * 1001 + 70, 1), *b = numbers<float>(69 * 1001 + 19, 1), *c = numbers<float>(21 * 19);
    gemm_launch(copylift::launch_config(dim3(2, 2), dim3(16, 16), 0, nullptr), a, b, c, 21, 19, 70, 1001);
    gemm_launch(copylift::launch_config(dim3(2, 2), dim3(16, 16)), a, b, numbers<float>(21 * 19), 21, 19, 33, 1001);
    return finish();
}

// Packed operands: an odd pitch and ragged edges go by whole-tile bulk copies, and aligned matrices by descriptors.
// RUN: --experimental-data-tiling --target sm_90
#include "harness.h"
#include <copylift/tensor.h>

// EXECUTES: gemm bulk_load tensor_load_2d
template <class Map1, class Map2>
__device__ __forceinline__ void gemm_body(const Map1 &a_map, const Map2 &b_map, const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    const bool lifted = copylift::block_is(a_map, 32, 32, 1);
    auto tma = copylift::make_engine<2, 0, 32, 32>(a_map, lifted);
    __shared__ __align__(128) float as_stages[2][32][32], bs_stages[2][32][32];
    const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 + tx;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int at) {
        if (at < k) {
            auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages, packed where it is misaligned or ragged
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<32, 32>(&as[0][0],
                        [&](unsigned tile_row, int tile_col) { return &a[int(blockIdx.y * 32 + tile_row) * pitch + at + tile_col]; })
                        .only_where([&](unsigned tile_row, int tile_col) { return int(blockIdx.y * 32 + tile_row) < m && at + tile_col < k; }, 0.0f), a_map, at, blockIdx.y * 32),
                    copylift::in_tensor(copylift::make_tile<32, 32>(&bs[0][0],
                        [&](int tile_row, unsigned tile_col) { return &b[(at + tile_row) * pitch + int(blockIdx.x * 32 + tile_col)]; })
                        .only_where([&](int tile_row, unsigned tile_col) { return at + tile_row < k && int(blockIdx.x * 32 + tile_col) < n; }, 0.0f), b_map, blockIdx.x * 32, at));
            } else {
                as[ty][tx] = row < m && at + tx < k ? a[row * pitch + at + tx] : 0.0f;
                bs[ty][tx] = at + ty < k && col < n ? b[(at + ty) * pitch + col] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, as_stages, bs_stages);
    prefetch(0);
    for (int at = 0; at < k; at += 32) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(at + 32);
        auto &as = as_stages[pipe.current_stage()], &bs = bs_stages[pipe.current_stage()];
        for (int i = 0; i < 32; i++)
            sum += as[ty][i] * bs[i][tx];
    }
    if (row < m && col < n)
        c[row * n + col] = sum;
}

__global__ void __launch_bounds__(1024) gemm(const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{ gemm_body(copylift::no_map(), copylift::no_map(), a, b, c, m, n, k, pitch); }

__global__ void __launch_bounds__(1024) gemm_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 32> a_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 32> b_map,
    const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{ gemm_body(a_map, b_map, a, b, c, m, n, k, pitch); }

__global__ void __launch_bounds__(1024) gemm_packed(const copylift::packed_map<32, 32> a_map,
    const copylift::packed_map<32, 32> b_map,
    const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{ gemm_body(a_map, b_map, a, b, c, m, n, k, pitch); }

// Launches gemm, or gemm_tensor or gemm_packed where the device and the arguments allow it.
inline void gemm_launch(copylift::launch_config launch, const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    copylift::tensor_map<32, 32> a_map; copylift::tensor_map<32, 32> b_map;
    copylift::packed_operand<32, 32> a_tiles(launch);
    copylift::packed_operand<32, 32> b_tiles(launch);
    if (launch.shared_size == 0 && launch.block_is(32, 32) &&
        a_map.describe_tensor(copylift::for_loads, a, 0, copylift::axis(4, copylift::trips_over(k, 32) * 32).ending_at(k),
            copylift::axis(copylift::range(pitch) * 4, copylift::indices_below(launch.grid_size.y) * 32).ending_at(m)) &&
        b_map.describe_tensor(copylift::for_loads, b, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(n),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(k, 32) * 32).ending_at(k)))
        return launch.run(gemm_tensor, a_map, b_map, a, b, c, m, n, k, pitch);
    if (launch.shared_size == 0 && launch.block_is(32, 32) &&
        copylift::is_positive(k) &&
        a_tiles.describe_tensor(a, 0, copylift::axis(4, copylift::trips_over(k, 32) * 32).ending_at(k),
            copylift::axis(copylift::range(pitch) * 4, copylift::indices_below(launch.grid_size.y) * 32).ending_at(m)) &&
        b_tiles.describe_tensor(b, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(n),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(k, 32) * 32).ending_at(k)) &&
        copylift::pack_operands(a_tiles, b_tiles))
        return launch.run(gemm_packed, a_tiles.tile_map, b_tiles.tile_map, a, b, c, m, n, k, pitch);
    launch.run(gemm, a, b, c, m, n, k, pitch);
}

// No guard, so a launch with no iterations must not read a tile. A batch index is an axis of its own.
// EXECUTES: batched bulk_load
template <class Map1>
__device__ __forceinline__ void batched_body(const Map1 &in_map, const short *in, int plane, int pitch, int trips, int *out)
{
    const bool lifted = copylift::block_is(in_map, 16, 8, 1);
    auto tma = copylift::make_engine<2, 0, 16, 8>(in_map, lifted);
    __shared__ __align__(128) short tile_stages[2][8][16];
    int sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<8, 16>(&tile[0][0],
                        [&](unsigned r, unsigned c) { return &in[blockIdx.y * plane + (k * 8 + r) * pitch + c]; }), in_map, 0, k * 8, blockIdx.y));
            } else {
                tile[threadIdx.y][threadIdx.x] = in[blockIdx.y * plane + (k * 8 + threadIdx.y) * pitch + threadIdx.x];
            }
        }
        pipe.commit_stage();
    }, tile_stages);
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(k + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[7 - threadIdx.y][threadIdx.x ^ blockIdx.x];
    }
    out[((blockIdx.y * gridDim.x + blockIdx.x) * 8 + threadIdx.y) * 16 + threadIdx.x] = sum;
}

__global__ void batched(const short *in, int plane, int pitch, int trips, int *out)
{ batched_body(copylift::no_map(), in, plane, pitch, trips, out); }

__global__ void batched_packed(const copylift::packed_map<16, 8, 1> in_map,
    const short *in, int plane, int pitch, int trips, int *out)
{ batched_body(in_map, in, plane, pitch, trips, out); }

// Launches batched, or batched_packed where the device and the arguments allow it.
inline void batched_launch(copylift::launch_config launch, const short *in, int plane, int pitch, int trips, int *out)
{
    copylift::packed_operand<16, 8, 1> in_tiles(launch);
    if (launch.shared_size == 0 && launch.block_is(16, 8) &&
        copylift::is_positive(trips) &&
        in_tiles.describe_tensor(in, 0, copylift::axis(2, 0),
            copylift::axis(copylift::range(pitch) * 2, copylift::trips_over(trips, 1) * 8),
            copylift::axis(copylift::range(plane) * 2, copylift::indices_below(launch.grid_size.y))) &&
        copylift::pack_operands(in_tiles))
        return launch.run(batched_packed, in_tiles.tile_map, in, plane, pitch, trips, out);
    launch.run(batched, in, plane, pitch, trips, out);
}

// Packing would read tiles that these never do.
template <class Map1>
__device__ __forceinline__ void partial_body(const Map1 &in_map, const float *in, int pitch, int blocks, float *out)
{
    const bool lifted = copylift::block_is(in_map, 32, 32, 1);
    auto tma = copylift::make_engine<2, 0, 32, 32>(in_map, lifted);
    __shared__ __align__(128) float tile_stages[2][32][32];
    if ((int)blockIdx.y >= blocks)
        return;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < pitch - 32) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: not packed: some blocks or iterations may not load their tile
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<32, 32>(&tile[0][0],
                        [&](unsigned r, unsigned c) { return &in[(blockIdx.y * 32 + r) * pitch + k + c]; }), in_map, k, blockIdx.y * 32));
            } else {
                tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * pitch + k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    }, tile_stages);
    prefetch(0);
    for (int k = 0; k < pitch - 32; k += 32) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(k + 32);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[31 - threadIdx.y][threadIdx.x];
    }
    out[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x] = sum;
}

__global__ void __launch_bounds__(1024) partial(const float *in, int pitch, int blocks, float *out)
{ partial_body(copylift::no_map(), in, pitch, blocks, out); }

__global__ void __launch_bounds__(1024) partial_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 32> in_map,
    const float *in, int pitch, int blocks, float *out)
{ partial_body(in_map, in, pitch, blocks, out); }

// Launches partial, or partial_tensor where the device and the arguments allow it.
inline void partial_launch(copylift::launch_config launch, const float *in, int pitch, int blocks, float *out)
{
    copylift::tensor_map<32, 32> in_map;
    if (launch.shared_size == 0 && launch.block_is(32, 32) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(copylift::range(pitch) - 32, 32) * 32),
            copylift::axis(copylift::range(pitch) * 4, copylift::indices_below(launch.grid_size.y) * 32)))
        return launch.run(partial_tensor, in_map, in, pitch, blocks, out);
    launch.run(partial, in, pitch, blocks, out);
}

// To the unsigned test a negative start is past the end, so the loop then makes no iteration.
// EXECUTES: from_start bulk_load
template <class Map1>
__device__ __forceinline__ void from_start_body(const Map1 &in_map, const float *in, int pitch, int start, unsigned end, float *out)
{
    const bool lifted = copylift::block_is(in_map, 16, 8, 1);
    auto tma = copylift::make_engine<2, 0, 16, 8>(in_map, lifted);
    __shared__ __align__(128) float tile_stages[2][8][16];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < end) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<8, 16>(&tile[0][0],
                        [&](unsigned r, unsigned c) { return &in[r * pitch + k + c]; }), in_map, pipe.prefetched_trip() * 16, 0));
            } else {
                tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * pitch + k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    }, tile_stages);
    prefetch(start);
    for (int k = start; k < end; k += 16) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(k + 16);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[7 - threadIdx.y][threadIdx.x ^ blockIdx.x];
    }
    out[(blockIdx.x * 8 + threadIdx.y) * 16 + threadIdx.x] = sum;
}

__global__ void from_start(const float *in, int pitch, int start, unsigned end, float *out)
{ from_start_body(copylift::no_map(), in, pitch, start, end, out); }

__global__ void from_start_packed(const copylift::packed_map<16, 8> in_map,
    const float *in, int pitch, int start, unsigned end, float *out)
{ from_start_body(in_map, in, pitch, start, end, out); }

// Launches from_start, or from_start_packed where the device and the arguments allow it.
inline void from_start_launch(copylift::launch_config launch, const float *in, int pitch, int start, unsigned end, float *out)
{
    copylift::packed_operand<16, 8> in_tiles(launch);
    if (launch.shared_size == 0 && launch.block_is(16, 8) &&
        copylift::is_positive(copylift::as_signed(end) - start) &&
        copylift::is_positive(copylift::range(start) + 1) &&
        in_tiles.describe_tensor(in, copylift::range(start) * 4, copylift::axis(4, copylift::trips_over(copylift::as_signed(end) - start, 16) * 16),
            copylift::axis(copylift::range(pitch) * 4, 0)) &&
        copylift::pack_operands(in_tiles))
        return launch.run(from_start_packed, in_tiles.tile_map, in, pitch, start, end, out);
    launch.run(from_start, in, pitch, start, end, out);
}

// Each thread bumps a pointer of its own. Only one instantiation's tile is large enough for a descriptor to pay.
// EXECUTES: cursors<16> bulk_load
// EXECUTES: cursors<32> bulk_load tensor_load_2d
template <int Side, class Map1>
__device__ __forceinline__ void cursors_body(const Map1 &in_map, const float *in, int pitch, int n, float *out)
{
    constexpr bool proved = copylift::gate<Side == 16 || Side == 32>::is_open;
    const bool lifted = proved && copylift::block_is(in_map, Side, Side, 1);
    constexpr int stages = proved ? 2 : 1;
    auto tma = copylift::make_engine<stages, 0, Side, Side>(in_map, lifted);
    __shared__ __align__(128) float tile_stages[stages][Side][Side];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const float *next = in + ty * pitch + tx;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto next_ahead = next;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &next = next_ahead;
        auto &k = k_ahead;
        if (k < n) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<Side, Side>(&tile[0][0],
                        [&](int r, int c) { return in + r * pitch + c + (next - (in + ty * pitch + tx)); })
                        .only_where([&](int, int c) { return k + c < n; }, 0.0f), in_map, k, 0));
            } else {
                tile[ty][tx] = k + tx < n ? *next : 0.0f;
            }
            k += Side, next += Side;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch, tile_stages);
    for (int k = 0; k < n; k += Side, next += Side) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch();
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[Side - 1 - ty][tx ^ blockIdx.x];
    }
    out[(blockIdx.x * Side + ty) * Side + tx] = sum;
}

template <int Side> __global__ void __launch_bounds__(copylift::bound_for(Side * Side)) cursors(const float *in, int pitch, int n, float *out)
{ cursors_body<Side>(copylift::no_map(), in, pitch, n, out); }

template <int Side> __global__ void __launch_bounds__(copylift::bound_for(Side * Side)) cursors_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<Side, Side> in_map,
    const float *in, int pitch, int n, float *out)
{ cursors_body<Side>(in_map, in, pitch, n, out); }

template <int Side> __global__ void __launch_bounds__(copylift::bound_for(Side * Side)) cursors_packed(const copylift::packed_map<Side, Side> in_map,
    const float *in, int pitch, int n, float *out)
{ cursors_body<Side>(in_map, in, pitch, n, out); }

// Launches cursors, or cursors_tensor or cursors_packed where the device and the arguments allow it.
template <int Side>
inline void cursors_launch(copylift::launch_config launch, const float *in, int pitch, int n, float *out)
{
    copylift::tensor_map<Side, Side> in_map;
    copylift::packed_operand<Side, Side> in_tiles(launch);
    if ((Side == 16 || Side == 32) && launch.shared_size == 0 && launch.block_is(Side, Side) &&
        (Side) * (Side) * 4 >= 2048 /* bytes in a tile */ &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(n, int(Side)) * int(Side)).ending_at(n),
            copylift::axis(copylift::range(pitch) * 4, 0)))
        return launch.run(cursors_tensor<Side>, in_map, in, pitch, n, out);
    if ((Side == 16 || Side == 32) && launch.shared_size == 0 && launch.block_is(Side, Side) &&
        copylift::is_positive(n) &&
        in_tiles.describe_tensor(in, 0, copylift::axis(4, copylift::trips_over(n, int(Side)) * int(Side)).ending_at(n),
            copylift::axis(copylift::range(pitch) * 4, 0)) &&
        copylift::pack_operands(in_tiles))
        return launch.run(cursors_packed<Side>, in_tiles.tile_map, in, pitch, n, out);
    launch.run(cursors<Side>, in, pitch, n, out);
}

int main()
{
    for (int pitch : {1001, 72})
        gemm_launch(copylift::launch_config(dim3(2, 2), dim3(32, 32)), numbers<float>(40 * pitch + 70), numbers<float>(69 * pitch + 37),
                                           numbers<float>(41 * 37), 41, 37, 70, pitch);
    batched_launch(copylift::launch_config(dim3(2, 3), dim3(16, 8)), numbers<short>(2 * 500 + 23 * 19 + 16), 500, 19, 3, numbers<int>(768));
    batched_launch(copylift::launch_config(dim3(2, 3), dim3(16, 8)), numbers<short>(1), 500, 19, 0, numbers<int>(768));
    partial_launch(copylift::launch_config(dim3(1, 3), dim3(32, 32)), numbers<float>(32 * 65), 65, 1, numbers<float>(1024));
    for (int start : {16, -16})
        from_start_launch(copylift::launch_config(2, dim3(16, 8)), numbers<float>(7 * 37 + 32), 37, start, 32, numbers<float>(256));
    cursors_launch<16>(copylift::launch_config(2, dim3(16, 16)), numbers<float>(15 * 71 + 70), 71, 70, numbers<float>(512));
    for (int pitch : {71, 72})
        cursors_launch<32>(copylift::launch_config(2, dim3(32, 32)), numbers<float>(31 * pitch + 68), pitch, 68, numbers<float>(2048));
    return finish();
}

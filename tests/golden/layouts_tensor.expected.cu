// Swizzles that the descriptor carries: each width, a plane of a batch, two users of one descriptor, and a store.
// RUN: --layout auto --all --target sm_90
#include "harness.h"
#include <copylift/tensor.h>

// EXECUTES: gram tensor_load_3d
template <class Map1, class Map2>
__device__ __forceinline__ void gram_body(const Map1 &x_map, const Map2 &x_map2, const float *x, int plane, int rows, int n, float *out)
{
    const bool lifted = copylift::block_is(x_map, 32, 32, 1);
    auto tma = copylift::make_engine<2, 0, 32, 32>(x_map, lifted);
    // Both tiles come from x. Only `right` has conflicts, so `left` gets a descriptor of its own.
    // CHECK: :[[@LINE+1]]:36: remark: 'right' is now swizzled by 128 bytes
    __shared__ __align__(1024) float left_stages[2][32][32], right_stages[2][32][32];
    const int tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &left = left_stages[pipe.current_stage()];
            const auto right = copylift::swizzled_view<32, 4, 1, 8>(right_stages[pipe.current_stage()]);
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<32, 32>(&left[0][0],
                        [&](unsigned r, unsigned c) { return &x[blockIdx.z * plane + (blockIdx.y * 32 + r) * n + k + c]; }), x_map, k, blockIdx.y * 32, blockIdx.z),
                    copylift::in_tensor(copylift::make_tile<32, 32>(&right[0][0],
                        [&](unsigned r, unsigned c) { return &x[blockIdx.z * plane + (blockIdx.x * 32 + r) * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 1, 8>()), x_map2, k, blockIdx.x * 32, blockIdx.z));
            } else {
                left[ty][tx] = x[blockIdx.z * plane + (blockIdx.y * 32 + ty) * n + k + tx];
                right[ty][tx] = x[blockIdx.z * plane + (blockIdx.x * 32 + ty) * n + k + tx];
            }
        }
        pipe.commit_stage();
    }, left_stages, right_stages);
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(k + 32);
        auto &left = left_stages[pipe.current_stage()];
        const auto right = copylift::swizzled_view<32, 4, 1, 8>(right_stages[pipe.current_stage()]);
        for (int i = 0; i < 32; i++)
            sum += left[ty][i] * right[tx][i];
    }
    out[(blockIdx.z * rows + blockIdx.y * 32 + ty) * rows + blockIdx.x * 32 + tx] = sum;
}

__global__ void __launch_bounds__(1024) gram(const float *x, int plane, int rows, int n, float *out)
{ gram_body(copylift::no_map(), copylift::no_map(), x, plane, rows, n, out); }

__global__ void __launch_bounds__(1024) gram_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 32, 1> x_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 32, 1> x_map2,
    const float *x, int plane, int rows, int n, float *out)
{ gram_body(x_map, x_map2, x, plane, rows, n, out); }

// Launches gram, or gram_tensor where the device and the arguments allow it.
inline void gram_launch(copylift::launch_config launch, const float *x, int plane, int rows, int n, float *out)
{
    copylift::tensor_map<32, 32, 1> x_map; copylift::tensor_map<32, 32, 1> x_map2;
    if (launch.shared_size == 0 && launch.block_is(32, 32) &&
        x_map.describe_tensor(copylift::for_loads, x, 0, copylift::axis(4, copylift::trips_over(n, 32) * 32),
            copylift::axis(copylift::range(n) * 4, copylift::indices_below(launch.grid_size.y) * 32),
            copylift::axis(copylift::range(plane) * 4, copylift::indices_below(launch.grid_size.z))) &&
        x_map2.describe_tensor(copylift::for_swizzled_loads, x, 0, copylift::axis(4, copylift::trips_over(n, 32) * 32),
            copylift::axis(copylift::range(n) * 4, copylift::indices_below(launch.grid_size.x) * 32),
            copylift::axis(copylift::range(plane) * 4, copylift::indices_below(launch.grid_size.z))))
        return launch.run(gram_tensor, x_map, x_map2, x, plane, rows, n, out);
    launch.run(gram, x, plane, rows, n, out);
}

// EXECUTES: agree tensor_load_2d
template <class Map1, class Map2>
__device__ __forceinline__ void agree_body(const Map1 &x_map, const Map2 &x_map2, const float *x, int n, float *out)
{
    const bool lifted = copylift::block_is(x_map, 32, 1, 1);
    auto tma = copylift::make_engine<2, 0, 32>(x_map, lifted);
    // CHECK: :[[@LINE+2]]:22: remark: 'upper' is now swizzled by 64 bytes
    // CHECK: :[[@LINE+1]]:37: remark: 'lower' is now swizzled by 64 bytes
    __shared__ __align__(512) float upper_stages[2][32][16], lower_stages[2][32][16];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            const auto upper = copylift::swizzled_view<16, 4, 2, 4>(upper_stages[pipe.current_stage()]);
            const auto lower = copylift::swizzled_view<16, 4, 2, 4>(lower_stages[pipe.current_stage()]);
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<32, 16>(&upper[0][0], [&](int r, int c) { return &x[r * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 2, 4>()), x_map, k, 0),
                    copylift::in_tensor(copylift::make_tile<32, 16>(&lower[0][0], [&](int r, int c) { return &x[(r + 32) * n + k + c]; })
                        .swizzled(copylift::xor_rows<4, 2, 4>()), x_map2, k, 0));
            } else {
                #pragma unroll 1
                for (int i = t; i < 512; i += 32) {
                    upper[i / 16][i % 16] = x[i / 16 * n + k + i % 16];
                    lower[i / 16][i % 16] = x[(32 + i / 16) * n + k + i % 16];
                }
            }
        }
        pipe.commit_stage();
    }, upper_stages, lower_stages);
    prefetch(0);
    for (int k = 0; k < n; k += 16) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch(k + 16);
        const auto upper = copylift::swizzled_view<16, 4, 2, 4>(upper_stages[pipe.current_stage()]);
        const auto lower = copylift::swizzled_view<16, 4, 2, 4>(lower_stages[pipe.current_stage()]);
        for (int i = 0; i < 16; i++)
            sum += upper[t][i] * lower[31 - t][i];
    }
    out[t] = sum;
}

__global__ void agree(const float *x, int n, float *out)
{ agree_body(copylift::no_map(), copylift::no_map(), x, n, out); }

__global__ void agree_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<16, 32> x_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<16, 32> x_map2,
    const float *x, int n, float *out)
{ agree_body(x_map, x_map2, x, n, out); }

// Launches agree, or agree_tensor where the device and the arguments allow it.
inline void agree_launch(copylift::launch_config launch, const float *x, int n, float *out)
{
    copylift::tensor_map<16, 32> x_map; copylift::tensor_map<16, 32> x_map2;
    if (launch.shared_size == 0 && launch.block_is(32) &&
        x_map.describe_tensor(copylift::for_swizzled_loads, x, 0, copylift::axis(4, copylift::trips_over(n, 16) * 16),
            copylift::axis(copylift::range(n) * 4, 0)) &&
        x_map2.describe_tensor(copylift::for_swizzled_loads, x, copylift::range(n) * 128, copylift::axis(4, copylift::trips_over(n, 16) * 16),
            copylift::axis(copylift::range(n) * 4, 0)))
        return launch.run(agree_tensor, x_map, x_map2, x, n, out);
    launch.run(agree, x, n, out);
}

// EXECUTES: narrow tensor_load_2d tensor_store_2d
template <class Map1, class Map2>
__device__ __forceinline__ void narrow_body(const Map1 &in_map, const Map2 &out_map, const float4 *__restrict__ in, int pitch, double *__restrict__ out)
{
    const bool lifted = copylift::block_is(in_map, 32, 1, 1);
    auto tma = copylift::make_engine<0, 1, 32>(in_map, lifted);
    // CHECK: :[[@LINE+1]]:23: remark: 'before' is now swizzled by 32 bytes
    __shared__ __align__(256) float4 before_storage[32][2];
    const auto before = copylift::swizzled_view<2, 1, 4, 2>(before_storage);
    // CHECK: :[[@LINE+1]]:23: remark: 'after' is now swizzled by 128 bytes
    __shared__ __align__(1024) double after_storage[16][16];
    const auto after = copylift::swizzled_view<16, 2, 1, 8>(after_storage);
    const int t = threadIdx.x;
    if (tma.is_on()) {
        tma.load_single(0,
            copylift::in_tensor(copylift::make_tile<32, 2>(&before[0][0], [&](int r, int c) { return &in[r * pitch + c]; })
                .swizzled(copylift::xor_rows<1, 4, 2>()), in_map, 0, 0));
    } else {
        for (int i = t; i < 64; i += 32)
            copylift::copy_async_if(lifted, before[i / 2][i % 2], in[i / 2 * pitch + i % 2]);
    }
    copylift::wait_all();
    tma.wait_singles();
    __syncthreads();
    for (int i = 0; i < 8; i++) {
        const float4 quad = before[t][i % 2];
        after[t % 16][t / 16 * 8 + i] = quad.x * quad.y + quad.z * quad.w + i;
    }
    copylift::fence_for_stores();
    __syncthreads();
    if (tma.is_on()) {
        tma.store_tensor(copylift::stored_tile<16, 16>(&after[0][0]),
            out_map, 0, 0);
    } else {
        for (int i = t; i < 256; i += 32)
            out[i / 16 * pitch + i % 16] = after[i / 16][i % 16];
    }
    copylift::wait_stores_read();
}

__global__ void narrow(const float4 *__restrict__ in, int pitch, double *__restrict__ out)
{ narrow_body(copylift::no_map(), copylift::no_map(), in, pitch, out); }

__global__ void narrow_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<4, 32> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<16, 16> out_map,
    const float4 *__restrict__ in, int pitch, double *__restrict__ out)
{ narrow_body(in_map, out_map, in, pitch, out); }

// Launches narrow, or narrow_tensor where the device and the arguments allow it.
inline void narrow_launch(copylift::launch_config launch, const float4 *__restrict__ in, int pitch, double *__restrict__ out)
{
    copylift::tensor_map<4, 32> in_map; copylift::tensor_map<16, 16> out_map;
    if (launch.shared_size == 0 && launch.block_is(32) &&
        in_map.describe_tensor(copylift::for_swizzled_loads, in, 0, copylift::axis(8, 0),
            copylift::axis(copylift::range(pitch) * 16, 0)) &&
        out_map.describe_tensor(copylift::for_swizzled_stores, out, 0, copylift::axis(8, 0),
            copylift::axis(copylift::range(pitch) * 8, 0)))
        return launch.run(narrow_tensor, in_map, out_map, in, pitch, out);
    launch.run(narrow, in, pitch, out);
}

int main()
{
    for (int offset : {0, 1}) {
        gram_launch(copylift::launch_config(dim3(2, 1, 2), dim3(32, 32)), numbers<float>(2 * 64 * 64, offset), 64 * 64, 64, 64, numbers<float>(2 * 64 * 64));
        agree_launch(copylift::launch_config(1, 32), numbers<float>(64 * 48, offset), 48, numbers<float>(32));
        narrow_launch(copylift::launch_config(1, 32), (float4 *)numbers<float>(4 * 32 * 18), 18, numbers<double>(16 * 18, offset));
    }
    return finish();
}

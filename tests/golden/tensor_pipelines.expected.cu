// A tile wider than a box may be, an outer loop that enters the pipeline again, and runs whose length is an argument.
// RUN: --target sm_90 --all
// EXECUTES: wide tensor_load_2d tensor_store_2d
// EXECUTES: passes tensor_load_2d
// EXECUTES: line tensor_load_1d tensor_store_1d
// EXECUTES: runs bulk_load bulk_store
#include "harness.h"
#include <copylift/tensor.h>

template <class Map1, class Map2>
__device__ __forceinline__ void wide_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    const bool lifted = copylift::block_is(in_map, 1024, 1, 1);
    auto tma = copylift::make_engine<2, 0, 1024>(in_map, lifted);
    __shared__ __align__(128) float from_stages[2][2][512], to[2][512];
    const int left = blockIdx.x * 512;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int top) {
        if (top < height) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<2, 512>(&from[0][0],
                        [&](int r, int c) { return &in[(top + r) * width + left + c]; })
                        .only_where([&](int r, int c) { return left + c < width && top + r < height; }, 0.0f), in_map, blockIdx.x * 512, top));
            } else {
                #pragma unroll 1
                for (int i = threadIdx.x; i < 1024; i += 1024) {
                    const int y = i / 512, x = i % 512;
                    from[y][x] = left + x < width && top + y < height ? in[(top + y) * width + left + x] : 0.0f;
                }
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int top = 0; top < height; top += 2) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(top + 2);
        auto &from = from_stages[pipe.current_stage()];
        for (int i = threadIdx.x; i < 1024; i += 1024)
            to[i % 2][i / 2] = from[i / 512][511 - i % 512];
        copylift::fence_for_stores();
        __syncthreads();
        const int y = threadIdx.x / 512, x = threadIdx.x % 512;
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<2, 512>(&to[0][0]),
                out_map, blockIdx.x * 512, top);
        } else {
            if (left + x < width && top + y < height)
                out[(top + y) * width + left + x] = to[y][x];
        }
    }
    copylift::wait_stores_read();
}

__global__ void __launch_bounds__(1024) wide(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{ wide_body(copylift::no_map(), copylift::no_map(), in, out, width, height); }

__global__ void __launch_bounds__(1024) wide_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<256, 1> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<256, 1> out_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height)
{ wide_body(in_map, out_map, in, out, width, height); }

// Launches wide, or wide_tensor where the device and the arguments allow it.
inline void wide_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    copylift::tensor_map<256, 1> in_map; copylift::tensor_map<256, 1> out_map;
    if (launch.shared_size == 0 && launch.block_is(1024) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::range(copylift::indices_below(launch.grid_size.x) * 512) | copylift::range(copylift::indices_below(launch.grid_size.x) * 512 + 256)).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::range(copylift::trips_over(height, 2) * 2) | copylift::range(copylift::trips_over(height, 2) * 2 + 1)).ending_at(height)) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::range(copylift::indices_below(launch.grid_size.x) * 512) | copylift::range(copylift::indices_below(launch.grid_size.x) * 512 + 256)).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::range(copylift::trips_over(height, 2) * 2) | copylift::range(copylift::trips_over(height, 2) * 2 + 1)).ending_at(height)))
        return launch.run(wide_tensor, in_map, out_map, in, out, width, height);
    launch.run(wide, in, out, width, height);
}

// With an odd number of iterations, each pass leaves the stages' mbarriers in different phases.
template <class Map1>
__device__ __forceinline__ void passes_body(const Map1 &in_map, const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    const bool lifted = copylift::block_is(in_map, 16, 8, 1);
    auto tma = copylift::make_engine<2, 0, 16, 8>(in_map, lifted);
    __shared__ __align__(128) float tile_stages[2][8][16];
    const int tx = threadIdx.x, ty = threadIdx.y;
    for (int top = 0; top < height; top += 8) {
        float sum = 0;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int left) {
            if (left < width) {
                auto &tile = tile_stages[pipe.current_stage()];
                if (lifted) {
                    tma.load_stage(pipe,
                        copylift::in_tensor(copylift::make_tile<8, 16>(&tile[0][0],
                            [&](int r, int c) { return &in[(top + r) * width + left + c]; }), in_map, left, top));
                } else {
                    tile[ty][tx] = in[(top + ty) * width + left + tx];
                }
            }
            pipe.commit_stage();
        }, tile_stages);
        prefetch(0);
        for (int left = 0; left < width; left += 16) {
            copylift::wait_groups<0>();
            tma.wait_stage(pipe);
            __syncthreads();
            prefetch(left + 16);
            auto &tile = tile_stages[pipe.current_stage()];
            sum = sum * 0.5f + tile[7 - ty][15 - tx];
        }
        __syncthreads();
        out[(top + ty) * 16 + tx] = sum;
    }
}

__global__ void passes(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{ passes_body(copylift::no_map(), in, out, width, height); }

__global__ void passes_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<16, 8> in_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height)
{ passes_body(in_map, in, out, width, height); }

// Launches passes, or passes_tensor where the device and the arguments allow it.
inline void passes_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    copylift::tensor_map<16, 8> in_map;
    if (launch.shared_size == 0 && launch.block_is(16, 8) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(width, 16) * 16),
            copylift::axis(copylift::range(width) * 4, copylift::trips_over(height, 8) * 8)))
        return launch.run(passes_tensor, in_map, in, out, width, height);
    launch.run(passes, in, out, width, height);
}

template <class Map1, class Map2>
__device__ __forceinline__ void line_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int length)
{
    const bool lifted = copylift::block_is(in_map, 128, 1, 1);
    auto tma = copylift::make_engine<2, 0, 128>(in_map, lifted);
    __shared__ __align__(128) float from_stages[2][128], to[128];
    const int t = threadIdx.x;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int start) {
        if (start < length) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<1, 128>(&from[0], [&](int, int c) { return &in[start + c]; })
                        .only_where([&](int, int c) { return start + c < length; }, 0.0f), in_map, start));
            } else {
                from[t] = start + t < length ? in[start + t] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int start = 0; start < length; start += 128) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(start + 128);
        auto &from = from_stages[pipe.current_stage()];
        to[127 - t] = from[t ^ 1] + 1;
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<1, 128>(&to[0]),
                out_map, start);
        } else {
            if (start + t < length)
                out[start + t] = to[t];
        }
    }
    copylift::wait_stores_read();
}

__global__ void line(const float *__restrict__ in, float *__restrict__ out, int length)
{ line_body(copylift::no_map(), copylift::no_map(), in, out, length); }

__global__ void line_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<128> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<128> out_map,
    const float *__restrict__ in, float *__restrict__ out, int length)
{ line_body(in_map, out_map, in, out, length); }

// Launches line, or line_tensor where the device and the arguments allow it.
inline void line_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int length)
{
    copylift::tensor_map<128> in_map; copylift::tensor_map<128> out_map;
    if (launch.shared_size == 0 && launch.block_is(128) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(length, 128) * 128).ending_at(length)) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::trips_over(length, 128) * 128).ending_at(length)))
        return launch.run(line_tensor, in_map, out_map, in, out, length);
    launch.run(line, in, out, length);
}

// The host cannot know where a run starts, so there is no descriptor.
__global__ void runs(const float *__restrict__ in, float *__restrict__ out, const int *__restrict__ bounds)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(128);
    auto tma = copylift::make_engine<2, 0, 128>(copylift::bulk_only(), lifted);
    __shared__ __align__(16) float from_stages[2][128], to[128];
    const int t = threadIdx.x, first = bounds[blockIdx.x], end = bounds[blockIdx.x + 1];
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int start) {
        if (start < end) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_bulk(copylift::make_tile<1, 128>(&from[0], [&](int, int c) { return &in[start + c]; })
                        .only_where([&](int, int c) { return start + c < end; }, 0.0f), (long long)end - start));
            } else {
                from[t] = start + t < end ? in[start + t] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(first);
    for (int start = first; start < end; start += 128) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(start + 128);
        auto &from = from_stages[pipe.current_stage()];
        to[127 - t] = from[t ^ 1] + 1;
        copylift::wait_stores_written();
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_run(copylift::stored_tile<1, 128>(&to[0]),
                &out[start], (long long)end - start);
        } else {
            if (start + t < end)
                out[start + t] = to[t];
        }
    }
    copylift::wait_stores_read();
}

// The test moves the counter on, so the counter is not the iteration.
// EXECUTES: counts_in_its_test tensor_load_1d
template <class Map1>
static __device__ __forceinline__ void counts_in_its_test_body(const Map1 &in_map, const float *in, float *out, int n)
{
    const bool lifted = copylift::block_is(in_map, 64, 1, 1);
    auto tma = copylift::make_engine<2, 0, 64>(in_map, lifted);
    __shared__ __align__(128) float s_stages[2][64];
    float sum = 0;
    int i = 0, at = 0;
    copylift::pipeline<2> pipe;
    auto i_ahead = i;
    auto at_ahead = at;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &i = i_ahead;
        auto &at = at_ahead;
        if (!has_ended) {
            has_ended = true;
            while ((at = 64 * i++) < n) {
                auto &s = s_stages[pipe.current_stage()];
                if (lifted) {
                    tma.load_stage(pipe,
                        copylift::in_tensor(copylift::make_tile<1, 64>(&s[0], [&](int, unsigned c) { return &in[at + c]; }), in_map, pipe.prefetched_trip() * 64));
                } else {
                    s[threadIdx.x] = in[at + threadIdx.x];
                }
                has_ended = false;
                break;
            }
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch, s_stages);
    while ((at = 64 * i++) < n) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum = 2 * sum + s[63 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

static __global__ void counts_in_its_test(const float *in, float *out, int n)
{ counts_in_its_test_body(copylift::no_map(), in, out, n); }

static __global__ void counts_in_its_test_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<64> in_map,
    const float *in, float *out, int n)
{ counts_in_its_test_body(in_map, in, out, n); }

// Launches counts_in_its_test, or counts_in_its_test_tensor where the device and the arguments allow it.
static void counts_in_its_test_launch(copylift::launch_config launch, const float *in, float *out, int n)
{
    copylift::tensor_map<64> in_map;
    if (launch.shared_size == 0 && launch.block_is(64) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(n, 64) * 64)))
        return launch.run(counts_in_its_test_tensor, in_map, in, out, n);
    launch.run(counts_in_its_test, in, out, n);
}

int main()
{
    counts_in_its_test_launch(copylift::launch_config(1, 64), numbers<float>(320), numbers<float>(64), 256);
    wide_launch(copylift::launch_config(2, 1024), numbers<float>(5 * 800), numbers<float>(5 * 800), 800, 5);
    for (int width = 0; width <= 48; width += 16)
        passes_launch(copylift::launch_config(1, dim3(16, 8)), numbers<float>(24 * width), numbers<float>(24 * 16), width, 24);
    line_launch(copylift::launch_config(1, 128), numbers<float>(260), numbers<float>(260), 260);
    line_launch(copylift::launch_config(1, 128), numbers<float>(391), numbers<float>(391), 391);

    // Whole tiles, an empty run, tails of 4 and 7 elements, a misaligned start, and less than 16 bytes.
    const int ends[] = {0, 256, 256, 516, 907, 1200, 1203};
    int *bounds = numbers<int>(7);
    cudaMemcpy(bounds, ends, sizeof ends, cudaMemcpyHostToDevice);
    runs<<<6, 128>>>(numbers<float>(1203), numbers<float>(1203), bounds);
    return finish();
}

// One kernel for each rank from 2 to 5 loads a box as a tensor and stores one. Dense outer axes would merge, so the
// last two have strides of their own.
// RUN: --target sm_90
// EXECUTES: image tensor_load_2d tensor_store_2d
// EXECUTES: planes tensor_load_3d tensor_store_3d
// EXECUTES: channels tensor_load_4d tensor_store_4d
// EXECUTES: volumes tensor_load_5d tensor_store_5d
#include "harness.h"
#include <copylift/tensor.h>

constexpr int H = 16, W = 32;

template <class Map1, class Map2>
__device__ __forceinline__ void image_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int width, int height, int pitch)
{
    constexpr bool proved = copylift::gate<W == 32 && H == 16>::is_open;
    const bool lifted = proved && copylift::block_is(in_map, W, H, 1);
    constexpr int stages = proved ? 2 : 1;
    auto tma = copylift::make_engine<stages, 0, W, H>(in_map, lifted);
    __shared__ __align__(128) float from_stages[stages][H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int top) {
        if (top < height) {
            auto &from = from_stages[pipe.current_stage()];
            const int y = top + ty;
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<H, W>(&from[0][0],
                        [&](int r, unsigned c) { return &in[(top + r) * pitch + int(blockIdx.x * W + c)]; })
                        .only_where([&](int r, unsigned c) { return int(blockIdx.x * W + c) < width && top + r < height; }, 0.0f), in_map, blockIdx.x * 32, top));
            } else {
                from[ty][tx] = x < width && y < height ? in[y * pitch + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int top = 0; top < height; top += H) {
        const int y = top + ty;
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(top + H);
        auto &from = from_stages[pipe.current_stage()];
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + 1;
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<H, W>(&to[0][0]),
                out_map, blockIdx.x * 32, top);
        } else {
            if (x < width && y < height)
                out[y * pitch + x] = to[ty][tx];
        }
    }
    copylift::wait_stores_read();
}

__global__ void image(const float *__restrict__ in, float *__restrict__ out, int width, int height, int pitch)
{ image_body(copylift::no_map(), copylift::no_map(), in, out, width, height, pitch); }

__global__ void image_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16> out_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height, int pitch)
{ image_body(in_map, out_map, in, out, width, height, pitch); }

// Launches image, or image_tensor where the device and the arguments allow it.
inline void image_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height, int pitch)
{
    copylift::tensor_map<32, 16> in_map; copylift::tensor_map<32, 16> out_map;
    if ((W == 32 && H == 16) && launch.shared_size == 0 && launch.block_is(W, H) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(height, 16) * 16).ending_at(height)) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(height, 16) * 16).ending_at(height)))
        return launch.run(image_tensor, in_map, out_map, in, out, width, height, pitch);
    launch.run(image, in, out, width, height, pitch);
}

template <class Map1, class Map2>
__device__ __forceinline__ void planes_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth)
{
    constexpr bool proved = copylift::gate<W == 32 && H == 16>::is_open;
    const bool lifted = proved && copylift::block_is(in_map, W, H, 1);
    constexpr int stages = proved ? 2 : 1;
    auto tma = copylift::make_engine<stages, 0, W, H>(in_map, lifted);
    __shared__ __align__(128) float from_stages[stages][H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int z) {
        if (z < depth) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<H, W>(&from[0][0],
                        [&](unsigned r, unsigned c) { return &in[(z * height + int(blockIdx.y * H + r)) * width + int(blockIdx.x * W + c)]; })
                        .only_where([&](unsigned r, unsigned c) { return int(blockIdx.x * W + c) < width && int(blockIdx.y * H + r) < height; }, 0.0f), in_map, blockIdx.x * 32, blockIdx.y * 16, z));
            } else {
                from[ty][tx] = x < width && y < height ? in[(z * height + y) * width + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int z = 0; z < depth; z++) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(z + 1);
        auto &from = from_stages[pipe.current_stage()];
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + z;
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<H, W>(&to[0][0]),
                out_map, blockIdx.x * 32, blockIdx.y * 16, z);
        } else {
            if (x < width && y < height)
                out[(z * height + y) * width + x] = to[ty][tx];
        }
    }
    copylift::wait_stores_read();
}

__global__ void planes(const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth)
{ planes_body(copylift::no_map(), copylift::no_map(), in, out, width, height, depth); }

__global__ void planes_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1> out_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth)
{ planes_body(in_map, out_map, in, out, width, height, depth); }

// Launches planes, or planes_tensor where the device and the arguments allow it.
inline void planes_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth)
{
    copylift::tensor_map<32, 16, 1> in_map; copylift::tensor_map<32, 16, 1> out_map;
    if ((W == 32 && H == 16) && launch.shared_size == 0 && launch.block_is(W, H) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(width) * height * 4, copylift::trips_over(depth, 1))) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(width) * height * 4, copylift::trips_over(depth, 1))))
        return launch.run(planes_tensor, in_map, out_map, in, out, width, height, depth);
    launch.run(planes, in, out, width, height, depth);
}

template <class Map1, class Map2>
__device__ __forceinline__ void channels_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int width, int height, int count,
                         int plane, int batch)
{
    constexpr bool proved = copylift::gate<W == 32 && H == 16>::is_open;
    const bool lifted = proved && copylift::block_is(in_map, W, H, 1);
    constexpr int stages = proved ? 2 : 1;
    auto tma = copylift::make_engine<stages, 0, W, H>(in_map, lifted);
    __shared__ __align__(128) float from_stages[stages][H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty, n = blockIdx.z;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int c) {
        if (c < count) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<H, W>(&from[0][0],
                        [&](unsigned row, unsigned col) { return &in[n * batch + c * plane + int(blockIdx.y * H + row) * width + int(blockIdx.x * W + col)]; })
                        .only_where([&](unsigned row, unsigned col) { return int(blockIdx.x * W + col) < width && int(blockIdx.y * H + row) < height; }, 0.0f), in_map, blockIdx.x * 32, blockIdx.y * 16, c, blockIdx.z));
            } else {
                from[ty][tx] = x < width && y < height ? in[n * batch + c * plane + y * width + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int c = 0; c < count; c++) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(c + 1);
        auto &from = from_stages[pipe.current_stage()];
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + c;
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<H, W>(&to[0][0]),
                out_map, blockIdx.x * 32, blockIdx.y * 16, c, blockIdx.z);
        } else {
            if (x < width && y < height)
                out[n * batch + c * plane + y * width + x] = to[ty][tx];
        }
    }
    copylift::wait_stores_read();
}

__global__ void channels(const float *__restrict__ in, float *__restrict__ out, int width, int height, int count,
                         int plane, int batch)
{ channels_body(copylift::no_map(), copylift::no_map(), in, out, width, height, count, plane, batch); }

__global__ void channels_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1, 1> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1, 1> out_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height, int count,
                         int plane, int batch)
{ channels_body(in_map, out_map, in, out, width, height, count, plane, batch); }

// Launches channels, or channels_tensor where the device and the arguments allow it.
inline void channels_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height, int count,
                         int plane, int batch)
{
    copylift::tensor_map<32, 16, 1, 1> in_map; copylift::tensor_map<32, 16, 1, 1> out_map;
    if ((W == 32 && H == 16) && launch.shared_size == 0 && launch.block_is(W, H) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(plane) * 4, copylift::trips_over(count, 1)),
            copylift::axis(copylift::range(batch) * 4, copylift::indices_below(launch.grid_size.z))) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(plane) * 4, copylift::trips_over(count, 1)),
            copylift::axis(copylift::range(batch) * 4, copylift::indices_below(launch.grid_size.z))))
        return launch.run(channels_tensor, in_map, out_map, in, out, width, height, count, plane, batch);
    launch.run(channels, in, out, width, height, count, plane, batch);
}

template <class Map1, class Map2>
__device__ __forceinline__ void volumes_body(const Map1 &in_map, const Map2 &out_map, const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth, int count,
                        int plane, int volume, int batch)
{
    constexpr bool proved = copylift::gate<W == 32 && H == 16>::is_open;
    const bool lifted = proved && copylift::block_is(in_map, W, H, 1);
    constexpr int stages = proved ? 2 : 1;
    auto tma = copylift::make_engine<stages, 0, W, H>(in_map, lifted);
    __shared__ __align__(128) float from_stages[stages][H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty;
    const int z = blockIdx.z % depth, n = blockIdx.z / depth;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int c) {
        if (c < count) {
            auto &from = from_stages[pipe.current_stage()];
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<H, W>(&from[0][0],
                        [&](unsigned row, unsigned col) { return &in[n * batch + c * volume + z * plane + int(blockIdx.y * H + row) * width + int(blockIdx.x * W + col)]; })
                        .only_where([&](unsigned row, unsigned col) { return int(blockIdx.x * W + col) < width && int(blockIdx.y * H + row) < height; }, 0.0f), in_map, blockIdx.x * 32, blockIdx.y * 16, blockIdx.z % depth, c, blockIdx.z / depth));
            } else {
                from[ty][tx] = x < width && y < height ? in[n * batch + c * volume + z * plane + y * width + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, from_stages);
    prefetch(0);
    for (int c = 0; c < count; c++) {
        copylift::wait_groups<0>();
        tma.wait_stage(pipe);
        copylift::wait_stores_read();
        __syncthreads();
        prefetch(c + 1);
        auto &from = from_stages[pipe.current_stage()];
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + c;
        copylift::fence_for_stores();
        __syncthreads();
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<H, W>(&to[0][0]),
                out_map, blockIdx.x * 32, blockIdx.y * 16, blockIdx.z % depth, c, blockIdx.z / depth);
        } else {
            if (x < width && y < height)
                out[n * batch + c * volume + z * plane + y * width + x] = to[ty][tx];
        }
    }
    copylift::wait_stores_read();
}

__global__ void volumes(const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth, int count,
                        int plane, int volume, int batch)
{ volumes_body(copylift::no_map(), copylift::no_map(), in, out, width, height, depth, count, plane, volume, batch); }

__global__ void volumes_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1, 1, 1> in_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16, 1, 1, 1> out_map,
    const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth, int count,
                        int plane, int volume, int batch)
{ volumes_body(in_map, out_map, in, out, width, height, depth, count, plane, volume, batch); }

// Launches volumes, or volumes_tensor where the device and the arguments allow it.
inline void volumes_launch(copylift::launch_config launch, const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth, int count,
                        int plane, int volume, int batch)
{
    copylift::tensor_map<32, 16, 1, 1, 1> in_map; copylift::tensor_map<32, 16, 1, 1, 1> out_map;
    if ((W == 32 && H == 16) && launch.shared_size == 0 && launch.block_is(W, H) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(plane) * 4, copylift::remainder_of(copylift::indices_below(launch.grid_size.z), depth)),
            copylift::axis(copylift::range(volume) * 4, copylift::trips_over(count, 1)),
            copylift::axis(copylift::range(batch) * 4, copylift::quotient_of(copylift::indices_below(launch.grid_size.z), depth))) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, copylift::indices_below(launch.grid_size.x) * 32).ending_at(width),
            copylift::axis(copylift::range(width) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(height),
            copylift::axis(copylift::range(plane) * 4, copylift::remainder_of(copylift::indices_below(launch.grid_size.z), depth)),
            copylift::axis(copylift::range(volume) * 4, copylift::trips_over(count, 1)),
            copylift::axis(copylift::range(batch) * 4, copylift::quotient_of(copylift::indices_below(launch.grid_size.z), depth))))
        return launch.run(volumes_tensor, in_map, out_map, in, out, width, height, depth, count, plane, volume, batch);
    launch.run(volumes, in, out, width, height, depth, count, plane, volume, batch);
}

int main()
{
    const dim3 block(W, H);
    // A store cannot clip at 37 columns, so those launches take the entry point without descriptors.
    for (int width = 36; width <= 37; width++) {
        const int height = 21, plane = 24 * width;
        image_launch(copylift::launch_config(2, block), numbers<float>(34 * 40 + width), numbers<float>(34 * 40 + width), width, 35, 40);
        planes_launch(copylift::launch_config(dim3(2, 2), block), numbers<float>(3 * plane), numbers<float>(3 * plane), width, height, 3);
        channels_launch(copylift::launch_config(dim3(2, 2, 2), block), numbers<float>(7 * plane), numbers<float>(7 * plane), width, height, 3, plane, 4 * plane);
        volumes_launch(copylift::launch_config(dim3(2, 2, 4), block), numbers<float>(18 * plane), numbers<float>(18 * plane), width, height, 2, 3, plane, 3 * plane, 10 * plane);
    }
    return finish();
}

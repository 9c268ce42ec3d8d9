// Launchers: stages beyond 48 KiB, cudaLaunchKernel, and a store that overlaps the next iteration.
// RUN: --all --target sm_90
#include "harness.h"
#include <copylift/tensor.h>

// Two stages need 64 KiB. The gather has no descriptor, so it is copied 16 bytes at a time.
template <int stages>
__device__ __forceinline__ void large_gather_body(const float *table, const int *rows, int trips, float *out)
{
    __shared__ __align__(16) float tile_stages[1][32][256];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto &tile = pipe.spilled_stage(tile_stages, 0, 32768);
            if (!copylift::try_load_tiles<256>(
                    copylift::make_tile<32, 256>(&tile[0][0],
                        [&](int row, unsigned col) { return &table[rows[k * 32 + row] * 256 + col]; }))) {
                #pragma unroll 1
                for (int r = 0; r < 32; r++)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tile]
                    tile[r][threadIdx.x] = table[rows[k * 32 + r] * 256 + threadIdx.x];
            }
        }
        pipe.commit_stage();
    }, tile_stages);
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &tile = pipe.spilled_stage(tile_stages, 0, 32768);
        sum += tile[k][255 - threadIdx.x] + tile[31 - k][threadIdx.x ^ 1];
    }
    out[threadIdx.x] = sum;
}

__global__ void large_gather(const float *table, const int *rows, int trips, float *out)
{ large_gather_body<1>(table, rows, trips, out); }

__global__ void large_gather_staged(const float *table, const int *rows, int trips, float *out)
{ large_gather_body<2>(table, rows, trips, out); }

// Launches large_gather, or large_gather_staged where the device and the arguments allow it.
inline void large_gather_launch(copylift::launch_config launch, const float *table, const int *rows, int trips, float *out)
{
    if (launch.shared_size == 0 &&
        copylift::allow_shared(large_gather_staged, 49152, copylift::spilled_bytes(2, 32768)))
        return launch.with_shared(copylift::spilled_bytes(2, 32768)).run(large_gather_staged, table, rows, trips, out);
    launch.run(large_gather, table, rows, trips, out);
}

template <int launched_stages, class T, class Map1>
__device__ __forceinline__ void large_tensor_body(const Map1 &matrix_map, const T *matrix, int pitch, int trips, T *out)
{
    constexpr bool proved = copylift::gate<copylift::same_type<T, float>()>::is_open;
    const bool lifted = proved && copylift::block_is(matrix_map, 256, 1, 1);
    constexpr int stages = proved ? launched_stages : 1;
    auto tma = copylift::make_engine<stages, 0, 256>(matrix_map, lifted);
    __shared__ __align__(128) T tile_stages[1][32][256];
    T sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto &tile = pipe.spilled_stage(tile_stages, 0, 32768);
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<32, 256>(&tile[0][0],
                        [&](int row, unsigned col) { return &matrix[(k * 32 + row) * pitch + col]; }), matrix_map, 0, k * 32));
            } else {
                #pragma unroll 1
                for (int r = 0; r < 32; r++)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tensor]
                    tile[r][threadIdx.x] = matrix[(k * 32 + r) * pitch + threadIdx.x];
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
        auto &tile = pipe.spilled_stage(tile_stages, 0, 32768);
        sum += tile[k][255 - threadIdx.x] + tile[31 - k][threadIdx.x ^ 1];
    }
    out[threadIdx.x] = sum;
}

template <class T> __global__ void large_tensor(const T *matrix, int pitch, int trips, T *out)
{ large_tensor_body<1, T>(copylift::no_map(), matrix, pitch, trips, out); }

template <class T> __global__ void large_tensor_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<256, 32> matrix_map,
    const T *matrix, int pitch, int trips, T *out)
{ large_tensor_body<2, T>(matrix_map, matrix, pitch, trips, out); }

// Launches large_tensor, or large_tensor_tensor where the device and the arguments allow it.
template <class T>
inline void large_tensor_launch(copylift::launch_config launch, const T *matrix, int pitch, int trips, T *out)
{
    copylift::tensor_map<256, 32> matrix_map;
    if ((copylift::same_type<T, float>()) && launch.shared_size == 0 && launch.block_is(256) &&
        matrix_map.describe_tensor(copylift::for_loads, matrix, 0, copylift::axis(4, 0),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(trips, 1) * 32)) &&
        copylift::allow_shared(large_tensor_tensor<T>, 49152, copylift::spilled_bytes(2, 32768)))
        return launch.with_shared(copylift::spilled_bytes(2, 32768)).run(large_tensor_tensor<T>, matrix_map, matrix, pitch, trips, out);
    launch.run(large_tensor<T>, matrix, pitch, trips, out);
}

template <class Map1>
__device__ __forceinline__ void powers_body(const Map1 &out_map, float *__restrict__ out, int pitch, int planes)
{
    const bool lifted = copylift::block_is(out_map, 32, 4, 1);
    auto tma = copylift::make_engine<0, 0, 32, 4>(out_map, lifted);
    __shared__ __align__(128) float tile[4][32];
    float value = threadIdx.x + threadIdx.y;
    for (int plane = 0; plane < planes; plane++) {
        value = value * 0.5f + plane;
        copylift::wait_stores_read();
        __syncthreads();
        tile[3 - threadIdx.y][31 - threadIdx.x] = value;
        copylift::fence_for_stores();
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
        if (tma.is_on()) {
            tma.store_tensor(copylift::stored_tile<4, 32>(&tile[0][0]),
                out_map, 0, plane * 4);
        } else {
            out[(plane * 4 + threadIdx.y) * pitch + threadIdx.x] = tile[threadIdx.y][threadIdx.x];
        }
    }
    copylift::wait_stores_read();
}

__global__ void powers(float *__restrict__ out, int pitch, int planes)
{ powers_body(copylift::no_map(), out, pitch, planes); }

__global__ void powers_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 4> out_map,
    float *__restrict__ out, int pitch, int planes)
{ powers_body(out_map, out, pitch, planes); }

// Launches powers, or powers_tensor where the device and the arguments allow it.
inline void powers_launch(copylift::launch_config launch, float *__restrict__ out, int pitch, int planes)
{
    copylift::tensor_map<32, 4> out_map;
    if (launch.shared_size == 0 && launch.block_is(32, 4) &&
        out_map.describe_tensor(copylift::for_stores, out, 0, copylift::axis(4, 0),
            copylift::axis(copylift::range(pitch) * 4, copylift::trips_over(planes, 1) * 4)))
        return launch.run(powers_tensor, out_map, out, pitch, planes);
    launch.run(powers, out, pitch, planes);
}

int main()
{
    large_gather_launch(copylift::launch_config(1, 256), numbers<float>(64 * 256), numbers<int>(3 * 32), 3, numbers<float>(256));
    for (int pitch : {260, 257}) {
        int trips = 3;
        float *matrix = numbers<float>(95 * pitch + 256), *out = numbers<float>(256);
        void *arguments[] = {&matrix, &pitch, &trips, &out};
        if (copylift::launch_kernel(large_tensor_launch<float>, (void *)large_tensor<float>, dim3(1), dim3(256), arguments, 0, 0) != cudaSuccess)
            return 1;
        powers_launch(copylift::launch_config(1, dim3(32, 4)), numbers<float>(11 * pitch + 32), pitch, 3);
    }
    return finish();
}

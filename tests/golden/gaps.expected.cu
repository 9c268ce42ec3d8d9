// An unsigned guard can hold, fail and hold again inside a few elements: when its bound is a small negative number.
// RUN: --all --target sm_90
#include "harness.h"
#include <copylift/tensor.h>

__global__ void window(const float *__restrict__ in, int first, int length, float *__restrict__ out)
{
    // Copies are asynchronous where this holds. They rely on the block shape in load_tiles.
    constexpr bool proved = true;
    __shared__ __align__(16) float s[8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (proved) {
        copylift::load_tiles<32, 8>(
            copylift::make_tile<8, 32>(&s[0][0],
                [&](int r, int c) { return &in[r * 32 + c]; })
                .only_where([&](int, int c) { return (unsigned)(c - first) < (unsigned)length; }, 0.0f).with_gaps());
    } else {
        s[y][x] = unsigned(x - first) < unsigned(length) ? in[y * 32 + x] : 0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    out[y * 32 + x] = s[7 - y][31 - x];
}

__global__ void bytes(const char *__restrict__ in, unsigned first, unsigned length, char *__restrict__ out)
{
    // Copies are asynchronous where this holds. They rely on the block shape in load_tiles.
    constexpr bool proved = true;
    auto engine = copylift::make_engine<0, 1, 256>(copylift::bulk_only(), proved);
    __shared__ __align__(16) char s[256];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (proved) {
        engine.load_single(0,
            copylift::in_bulk(copylift::make_tile<1, 256>(&s[0],
                [&](int, int c) { return &in[c]; })
                .only_where([&](int, int c) { return first + c < length; }, 0).with_gaps(),
                (long long)length - first));
    } else {
        s[threadIdx.x] = first + threadIdx.x < length ? in[threadIdx.x] : 0;
    }
    copylift::wait_all();
    engine.wait_singles();
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x];
}

// Its runs start on multiples of 4, so none holds a wrap.
template <class Map1>
__device__ __forceinline__ void aligned_body(const Map1 &in_map, const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    // Copies are asynchronous where this holds. They rely on the block shape in load_tiles.
    constexpr bool proved = true;
    auto engine = copylift::make_engine<0, 1, 256>(in_map, proved);
    __shared__ __align__(128) float s[256];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (proved) {
        engine.load_single(0,
            copylift::in_tensor(copylift::make_tile<1, 256>(&s[0],
                [&](int, int c) { return &in[c]; })
                .only_where([&](int, int c) { return c - 4 * skipped < length; }, 0.0f),
                in_map, 0 - skipped * 4));
    } else {
        s[threadIdx.x] = threadIdx.x - 4 * skipped < length ? in[threadIdx.x] : 0.0f;
    }
    copylift::wait_all();
    engine.wait_singles();
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x];
}

__global__ void aligned(const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    aligned_body(copylift::no_map(), in, skipped, length, out);
}

__global__ void aligned_tensor(const __grid_constant__ copylift::tensor_map<256> in_map,
    const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    aligned_body(in_map, in, skipped, length, out);
}

// Launches aligned, or aligned_tensor where the device and the arguments allow it.
inline void aligned_launch(copylift::launch_config launch, const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    constexpr bool proved = true;
    copylift::tensor_map<256> in_map;
    if (proved && launch.shared_size == 0 && launch.block_is(256) &&
        in_map.describe_tensor(copylift::for_loads, in, copylift::range(skipped) * 16,
            copylift::axis(4, 0 - copylift::range(skipped) * 4).starting_at_zero().ending_at(length)))
        aligned_tensor<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in_map, in, skipped, length, out);
    else
        aligned<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, skipped, length, out);
}

int main()
{
    for (int length : {-1, -2, -5, 20})
        for (int first : {2, 3, 7}) {
            window<<<1, dim3(32, 8)>>>(numbers<float>(256), first, length, numbers<float>(256));
            bytes<<<1, 256>>>(numbers<char>(256), -first, length, numbers<char>(256));
            aligned_launch(copylift::launch_config(1, 256), numbers<float>(256), first, length, numbers<float>(256));
        }
    return finish();
}

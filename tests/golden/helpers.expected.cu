// A helper keeps its contract unless all of its callers are rewritten alike.
// RUN:
#include "harness.h"
#include <copylift/async.h>

__device__ void spread(float *to, const float *from)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    to[2 * threadIdx.x] = from[threadIdx.x];
}

// spread, with asynchronous copies that its callers may have to wait for.
__device__ void spread_async(float *to, const float *from)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(to[2 * threadIdx.x], from[threadIdx.x]);
}

static __device__ void reverse_into(float *to, const float *from)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(to[31 - threadIdx.x], from[threadIdx.x]);
}

// Both calls must see one array, so it is not copied for the first.
__device__ float remembered(const float *from, bool refill)
{
    __shared__ float memory[33];
    if (refill)
        memory[threadIdx.x + 1] = from[threadIdx.x];
    __syncthreads();
    const float value = memory[32 - threadIdx.x];
    __syncthreads();
    return value;
}

// copylift: rung=element
__global__ void callers(const float *a, float *out)
{
    __shared__ float wide[64], turned[32], column[32];
    spread_async(wide, a);
    reverse_into(turned, a);
    auto pick = [&](int stride) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(column[threadIdx.x], a[threadIdx.x * stride]);
    };
    pick(2);
    copylift::wait_all();
    __syncthreads();
    spread(out + 32, a);
    float sum = wide[62 - 2 * threadIdx.x] + turned[threadIdx.x] + column[31 - threadIdx.x];
    sum += remembered(a, true);
    const float unused[32] = {};
    out[threadIdx.x] = sum + remembered(unused, false);
}

template <class T> struct Scratch {
    __device__ operator T *()
    {
        extern __shared__ int words[];
        return reinterpret_cast<T *>(words);
    }
};

template <class T> __device__ T sum_tiles(const T *a, int trips)
{
    T *tile = Scratch<T>();
    T sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        tile[threadIdx.x] = a[k * blockDim.x + threadIdx.x];
        __syncthreads();
        sum += tile[blockDim.x - 1 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

// sum_tiles, with asynchronous copies that its callers may have to wait for.
template <bool proved, int stages, class T> __device__ T sum_tiles_async(const T *a, int trips)
{
    T *tile = Scratch<T>();
    T sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const tile_first = tile;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto *const tile = pipe.in_stage(tile_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&tile[0], [&](int, unsigned c) { return &a[k * blockDim.x + c]; })))) {
                tile[threadIdx.x] = a[k * blockDim.x + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto *const tile = pipe.in_stage(tile_first);
        sum += tile[blockDim.x - 1 - threadIdx.x];
        if (!proved) __syncthreads();
    }
    return sum;
}

template <int launched_stages, class T>
__device__ __forceinline__ void dynamic_in_helper_body(const T *a, T *out, int trips)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<T, double>()>::is_open;
    constexpr int stages = proved ? launched_stages : 1;
    out[threadIdx.x] = sum_tiles_async<proved, stages>(a, trips);
}

template <class T> __global__ void dynamic_in_helper(const T *a, T *out, int trips)
{ dynamic_in_helper_body<1, T>(a, out, trips); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
template <class T> __global__ void dynamic_in_helper_staged(const T *a, T *out, int trips)
{ dynamic_in_helper_body<2, T>(a, out, trips); }

int main()
{
    callers<<<1, 32>>>(numbers<float>(64), numbers<float>(96));
    for (int threads : {8, 24})
        { if (copylift::staged_bytes(2, threads * sizeof(double)) <= 4096)
            dynamic_in_helper_staged<<<1, threads, copylift::staged_bytes(2, threads * sizeof(double))>>>(numbers<double>(3 * threads), numbers<double>(threads), 3);
        else
            dynamic_in_helper<<<1, threads, threads * sizeof(double)>>>(numbers<double>(3 * threads), numbers<double>(threads), 3); }
    // Too large for two stages, so it takes the original entry.
    if (copylift::staged_bytes(2, 40000) <= 4096)
        dynamic_in_helper_staged<<<1, 32, copylift::staged_bytes(2, 40000)>>>(numbers<double>(96), numbers<double>(32), 3);
    else
        dynamic_in_helper<<<1, 32, 40000>>>(numbers<double>(96), numbers<double>(32), 3);
    return finish();
}

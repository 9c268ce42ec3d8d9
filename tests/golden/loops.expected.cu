// Pipelines over many loop forms, each run for no iteration, one iteration and several.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// Each thread has a cursor of its own, whose final value is a result. The loop opens with its barrier.
__global__ void cursors(const float *a, float *out, int trips)
{
    const float *mine = a + threadIdx.x;
    float sum = 0;
    int done = 0;
    __shared__ __align__(16) float line_stages[3][32];
    copylift::pipeline<3> pipe;
    auto mine_ahead = mine;
    auto done_ahead = done;
    auto prefetch = [&] {
        auto &mine = mine_ahead;
        auto &done = done_ahead;
        if (done < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return a + c + (mine - &a[threadIdx.x]); }))) {
                line[threadIdx.x] = *mine;
            }
            mine += 32;
            done++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    while (done < trips) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        sum += line[31 - threadIdx.x] * done;
        mine += 32;
        done++;
    }
    out[threadIdx.x] = sum + (mine - a);
}

// The counters are declared outside and reused. An outer loop enters the pipeline again.
__global__ void nested(const float *__restrict__ a, float *__restrict__ out, int trips)
{
    __shared__ __align__(16) float line_stages[3][64];
    int pass, k, i;
    for (pass = 0; pass < 2; pass++) {
        float sum = 0;
        copylift::pipeline<3> pipe;
        decltype(k) k_ahead;
        k_ahead = trips;
        auto prefetch = [&] {
            auto &k = k_ahead;
            decltype(i) i;
            if (k != 0) {
                auto &line = line_stages[pipe.current_stage()];
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 64>(&line[0], [&](int, int c) { return &a[(k - 1) * 64 + c]; }))) {
                    #pragma unroll 1
                    for (i = threadIdx.x; i < 64; i += 32)
                        // CHECK: :[[@LINE+1]]:17: remark: {{.*}} 3 stages [async-tile]
                        line[i] = a[(k - 1) * 64 + i];
                }
                k--;
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        // copylift: stages=3
        for (k = trips; k != 0; k--) {
            copylift::wait_groups<1>();
            __syncthreads();
            prefetch();
            auto &line = line_stages[pipe.current_stage()];
            for (i = 0; i < 64; i++)
                sum += line[i] * (k + pass);
        }
        __syncthreads();
        out[pass * 32 + threadIdx.x] = sum + k;
    }
}

// The tail reuses the tile, and reads what the last iteration left in it. The converted tile keeps its barrier.
__global__ void with_tail(const float *a, const int *b, float *out, int trips)
{
    __shared__ __align__(16) float line_stages[3][32], converted_stages[3][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &a[k * 32 + c]; }))) {
                line[t] = a[k * 32 + t];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_b;
    auto load_ahead = [&](int k) {
        if (k < trips) {
            next_b.load(b[k * 32 + t]);
        }
    };
    load_ahead(0);
    for (int k = 0; k < trips; k++) {
        auto &converted = converted_stages[pipe.free_stage()];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [not-a-copy]
        converted[t] = next_b.take(b[k * 32 + t]);
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        load_ahead(k + 1);
        sum += line[31 - t] * converted[t ^ 1];
    }
    __syncthreads();
    auto &line = line_stages[pipe.current_stage()];
    if (t < 8 || trips == 0)
        line[t] = sum;
    __syncthreads();
    out[t] = line[31 - t];
}

// The loop is in a helper, which knows the tile only as a pointer.
template <int Width> __device__ float mirrored_sum(float *tile, const float *a, int trips)
{
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        tile[threadIdx.x] = a[k * Width + threadIdx.x];
        __syncthreads();
        sum += tile[Width - 1 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

// mirrored_sum, with asynchronous copies that its callers may have to wait for.
template <bool proved, int stages, int Width> __device__ float mirrored_sum_async(float *tile, const float *a, int trips)
{
    float sum = 0;
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto *const tile_first = tile;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto *const tile = pipe.in_stage(tile_first, Width * 4);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(proved && copylift::try_load_tiles<Width>(
                    copylift::make_tile<1, Width>(&tile[0], [&](int, unsigned c) { return &a[k * Width + c]; })))) {
                tile[threadIdx.x] = a[k * Width + threadIdx.x];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto *const tile = pipe.in_stage(tile_first, Width * 4);
        sum += tile[Width - 1 - threadIdx.x];
        if (!proved) __syncthreads();
    }
    return sum;
}

template <int Width> __global__ void through_helper(const float *a, float *out, int trips)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<Width == 32 || Width == 16>::is_open;
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float tile_stages[stages][Width];
    auto &tile = tile_stages[0];
    out[threadIdx.x] = mirrored_sum_async<proved, stages, Width>(tile, a, trips);
}

// A store before the loop may feed the first prefetch, which so needs a barrier.
__global__ void written_first(float *data, float *out, int trips)
{
    __shared__ __align__(16) float line_stages[3][32];
    data[31 - threadIdx.x] = threadIdx.x;
    float sum = 0;
    __syncthreads();
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return &data[k * 32 + c]; }))) {
                line[threadIdx.x] = data[k * 32 + threadIdx.x];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        sum += line[threadIdx.x ^ 3];
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int trips : {0, 1, 4, 5}) {
        const float *a = numbers<float>(32 * trips, trips == 5);
        cursors<<<1, 32>>>(a, numbers<float>(32), trips);
        nested<<<1, 32>>>(numbers<float>(64 * trips), numbers<float>(64), trips);
        with_tail<<<1, 32>>>(a, numbers<int>(32 * trips), numbers<float>(32), trips);
        through_helper<32><<<1, 32>>>(a, numbers<float>(32), trips);
        through_helper<16><<<1, 16>>>(a, numbers<float>(16), trips);
        written_first<<<1, 32>>>(numbers<float>(32 * (trips + 1)), numbers<float>(32), trips);
    }
    return finish();
}

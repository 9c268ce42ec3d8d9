// A tile on the register rung has stages beside a pipeline, where that saves the loop's second barrier.
// RUN:
#include "harness.h"
#include <copylift/async.h>

__global__ void scaled(const float *__restrict__ a, const float *__restrict__ b, int n, float *out)
{
    __shared__ __align__(16) float as_stages[2][64], bs_stages[2][64];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &bs = bs_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&bs[0], [&](int, unsigned c) { return &b[k + c]; }))) {
                bs[threadIdx.x] = b[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    auto load_ahead = [&](int k) {
        if (k < n) {
            next_a.load(a[k + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 64) {
        auto &as = as_stages[pipe.free_stage()];
        // CHECK-DAG: :[[@LINE+1]]:9: remark: the copy to 'as' is now prefetched: register rung
        as[threadIdx.x] = 2 * next_a.take(a[k + threadIdx.x]);
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto &bs = bs_stages[pipe.current_stage()];
        load_ahead(k + 64);
        for (int i = 0; i < 64; i++)
            sum += as[i] * bs[63 - i];
    }
    out[threadIdx.x] = sum;
}

// The next row's first store may be to the stage that was read last.
__global__ void rows(const float *__restrict__ a, const float *__restrict__ b, int count, int n, float *out)
{
    __shared__ __align__(16) float as_stages[2][64], bs_stages[2][64];
    float sum = 0;
    for (int row = 0; row < count; row++) {
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k) {
            if (k < n) {
                auto &bs = bs_stages[pipe.current_stage()];
                if (!copylift::try_load_tiles<64>(
                        copylift::make_tile<1, 64>(&bs[0], [&](int, unsigned c) { return &b[k + c]; }))) {
                    bs[threadIdx.x] = b[k + threadIdx.x];
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        // take() returns what load() read an iteration earlier: keep their operands alike.
        copylift::prefetched<> next_a;
        auto load_ahead = [&](int k) {
            if (k < n) {
                next_a.load(a[row * n + k + threadIdx.x]);
            }
        };
        load_ahead(0);
        for (int k = 0; k < n; k += 64) {
            auto &as = as_stages[pipe.free_stage()];
            as[threadIdx.x] = 2 * next_a.take(a[row * n + k + threadIdx.x]);
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k + 64);
            auto &bs = bs_stages[pipe.current_stage()];
            load_ahead(k + 64);
            for (int i = 0; i < 64; i++)
                sum += as[i] * bs[63 - i];
        }
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Where the arguments overlap there is one stage, and free_stage is the barrier.
__global__ void may_overlap(const float *__restrict__ a, const float *b, int n, float *out)
{
    const copylift::range k_range = copylift::trips_over(n, 64) * 64;
    const bool apart = copylift::elements_never_meet(
        b, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)),
        out, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)));
    __shared__ __align__(16) float as_stages[2][64], bs_stages[2][64];
    copylift::pipeline<2> pipe(apart);
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &bs = bs_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&bs[0], [&](int, unsigned c) { return &b[k + c]; }))) {
                bs[threadIdx.x] = b[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    auto load_ahead = [&](int k) {
        if (k < n) {
            next_a.load(a[k + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 64) {
        auto &as = as_stages[pipe.free_stage()];
        as[threadIdx.x] = 2 * next_a.take(a[k + threadIdx.x]);
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto &bs = bs_stages[pipe.current_stage()];
        load_ahead(k + 64);
        const float product = as[63 - threadIdx.x] * bs[threadIdx.x ^ 32];
        out[k + threadIdx.x] = product;
    }
}

// Some slots keep an earlier iteration's value, so there can be only one of them.
__global__ void keeps_slots(const float *__restrict__ a, const float *__restrict__ b, int n, float *out)
{
    __shared__ __align__(16) float as[64], bs_stages[2][64];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &bs = bs_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<64>(
                    copylift::make_tile<1, 64>(&bs[0], [&](int, unsigned c) { return &b[k + c]; }))) {
                bs[threadIdx.x] = b[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_a;
    auto load_ahead = [&](int k) {
        if (k < n) {
            if (k + threadIdx.x < 100)
                next_a.load(a[k + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int k = 0; k < n; k += 64) {
        if (k + threadIdx.x < 100)
            as[threadIdx.x] = 2 * next_a.take(a[k + threadIdx.x]);
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto &bs = bs_stages[pipe.current_stage()];
        load_ahead(k + 64);
        for (int i = 0; i < 64; i++)
            sum += as[i] * bs[63 - i];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {64, 256, 320}) {
        scaled<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(64));
        rows<<<1, 64>>>(numbers<float>(3 * n), numbers<float>(n), 3, n, numbers<float>(64));
        may_overlap<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(n));
        float *both = numbers<float>(n + 64);
        may_overlap<<<1, 64>>>(numbers<float>(n), both, n, both + 64);
        keeps_slots<<<1, 64>>>(numbers<float>(n), numbers<float>(n), n, numbers<float>(64));
    }
    return finish();
}

// Loops that write global memory are prefetched at the launches whose reads and writes cannot meet.
// RUN: --query-allocations
#include "harness.h"
#include <copylift/async.h>

// The guard keeps the last iteration out of the array that follows.
__global__ void mirror(const float *in, float *out, int count)
{
    const copylift::range first_range = copylift::trips_over(count, 32) * 32;
    const copylift::range i_range = first_range + copylift::indices_below(blockDim.x);
    const bool apart = copylift::elements_never_meet(
        in, copylift::as_signed(copylift::kept_below(copylift::as_signed(i_range), count)),
        out, copylift::as_signed(copylift::kept_below(copylift::as_signed(i_range), count)));
    __shared__ __align__(16) float line_stages[3][32];
    copylift::pipeline<3> pipe(apart);
    int first_ahead = 0;
    auto prefetch = [&] {
        auto &first = first_ahead;
        if (first < count) {
            auto &line = line_stages[pipe.current_stage()];
            const int i = first + threadIdx.x;
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return &in[int(first + c)]; })
                        .only_where([&](int, unsigned c) { return int(first + c) < count; }, 0.0f))) {
                line[threadIdx.x] = i < count ? in[i] : 0.0f;
            }
            first += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int first = 0; first < count; first += 32) {
        const int i = first + threadIdx.x;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        if (i < count)
            out[i] = line[31 - threadIdx.x] + 1;
    }
}

// A step of either sign, and an offset that is negative only by wrapping.
__global__ void walk(const float *in, size_t skip, int step, int trips, float *out)
{
    const bool apart = copylift::elements_never_meet(
        in, skip + copylift::trips_over(copylift::range(trips) - 1 + 1, 1) * step + copylift::indices_below(blockDim.x),
        out, copylift::trips_over(copylift::range(trips) - 1 + 1, 1) * step + copylift::indices_below(blockDim.x));
    __shared__ __align__(16) float line_stages[3][32];
    in += skip;
    copylift::pipeline<3> pipe(apart);
    int k_ahead = 1;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k <= trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return &in[c]; }))) {
                line[threadIdx.x] = in[threadIdx.x];
            }
            in += step;
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 1; k <= trips; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[threadIdx.x] = line[31 - threadIdx.x] + k;
        out += step;
    }
}

// Its cursors have already moved in earlier loops, one of them backwards.
__global__ void warmed(const float *in, float *out, int skipped, int trips)
{
    const copylift::range from_range = copylift::indices_below(blockDim.x) + 96 + copylift::range(3) * (-32) + copylift::trips_over(trips, 1) * 32;
    const bool apart = copylift::never_meet(
        in, copylift::as_signed(from_range) * 4 + copylift::range(0, 4),
        out, (copylift::trips_over(skipped, 1) * 32 + (copylift::range(0) | 32)) * 4 + copylift::as_unsigned(copylift::trips_over(trips, 1) * 32 + copylift::indices_below(blockDim.x)) * 4 + copylift::range(0, 4));
    __shared__ __align__(16) float line_stages[3][32];
    int from = threadIdx.x + 96;
    for (int k = 2; k >= 0; k--)
        from -= 32;
    for (int k = 0; k < skipped; k++)
        out += 32;
    copylift::pipeline<3> pipe(apart);
    auto from_ahead = from;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &from = from_ahead;
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-{{tile|element}}]
            copylift::copy_async(line[threadIdx.x], in[from]);
            k++, from += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < trips; k++, from += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[k * 32 + threadIdx.x] = line[31 - threadIdx.x];
    }
}

// A double cannot tell its first iteration from its last.
__global__ void stamped(const float *in, float *out, long long first, int n)
{
    const copylift::range k_range = first + copylift::trips_over(copylift::range(first) + n - first, 32) * 32;
    const bool apart = copylift::elements_never_meet(
        in, k_range - first + copylift::indices_below(blockDim.x),
        out, k_range - first + copylift::indices_below(blockDim.x));
    __shared__ __align__(16) float line_stages[3][32];
    copylift::pipeline<3> pipe(apart);
    long long k_ahead = first;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < first + n) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[k - first + c]; }))) {
                line[threadIdx.x] = in[k - first + threadIdx.x];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (long long k = first; k < first + n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[k - first + threadIdx.x] = line[31 - threadIdx.x];
    }
}

// No argument bounds a gather, so the driver is asked.
template <int stages>
__device__ __forceinline__ void scatter_body(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return &in[k * 32 + c]; }))) {
                line[threadIdx.x] = in[k * 32 + threadIdx.x];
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
        out[(k + 1 + rows[k] % 2) * 32 + threadIdx.x] = line[31 - threadIdx.x];
    }
}

__global__ void scatter(const float *in, const int *__restrict__ rows, int trips, float *out)
{ scatter_body<1>(in, rows, trips, out); }

__global__ void scatter_staged(const float *in, const int *__restrict__ rows, int trips, float *out)
{ scatter_body<3>(in, rows, trips, out); }

// Launches scatter, or scatter_staged where the device and the arguments allow it.
inline void scatter_launch(copylift::launch_config launch, const float *in, const int *__restrict__ rows, int trips, float *out)
{
    if (launch.shared_size == 0 &&
        copylift::are_apart(in, out))
        return launch.run(scatter_staged, in, rows, trips, out);
    launch.run(scatter, in, rows, trips, out);
}

// An unsigned step that goes down, until the counter wraps past its bound.
__global__ void downwards(const float *in, float *out, unsigned count, unsigned step)
{
    const copylift::range k_range = 96 + copylift::trips_over(copylift::as_unsigned(count) - copylift::as_unsigned(96), copylift::as_unsigned(step)) * step;
    const bool apart = copylift::elements_never_meet(
        in, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)),
        out, copylift::as_unsigned(k_range + copylift::indices_below(blockDim.x)));
    __shared__ __align__(16) float line_stages[3][32];
    copylift::pipeline<3> pipe(apart);
    unsigned k_ahead = 96;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < count) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, unsigned c) { return &in[k + c]; }))) {
                line[threadIdx.x] = in[k + threadIdx.x];
            }
            k += step;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (unsigned k = 96; k < count; k += step) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[k + threadIdx.x] = line[31 - threadIdx.x] + 1;
    }
}

// Its bound is the largest size, not -1.
__global__ void endless(const float *in, float *out, size_t count)
{
    const copylift::range k_range = copylift::trips_over(copylift::as_unsigned(-1) - copylift::as_unsigned(0), 32) * 32;
    const bool apart = copylift::elements_never_meet(
        in, copylift::kept_below(copylift::as_unsigned(k_range), count) + copylift::indices_below(blockDim.x),
        out, copylift::kept_below(copylift::as_unsigned(k_range), count) + copylift::indices_below(blockDim.x));
    __shared__ __align__(16) float line_stages[3][32];
    copylift::pipeline<3> pipe(apart);
    size_t k_ahead = 0;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (!has_ended) {
            has_ended = true;
            while (k < 0xffffffffffffffff) {
                auto &line = line_stages[pipe.current_stage()];
                if (k >= count)
                    break;
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[k + c]; }))) {
                    line[threadIdx.x] = in[k + threadIdx.x];
                }
                k += 32;
                has_ended = false;
                break;
            }
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (size_t k = 0; k < 0xffffffffffffffff; k += 32) {
        if (k >= count)
            break;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[k + threadIdx.x] = line[31 - threadIdx.x] + 1;
    }
}

int main()
{
    for (int distance : {128, 100, 96, 32, -32, -100}) {
        float *pool = numbers<float>(640) + 256;
        mirror<<<1, 32>>>(pool, pool + distance, 100);
        stamped<<<1, 32>>>(pool, pool + distance, 1700000000000000000, 96);
        warmed<<<1, 32>>>(pool, pool + distance - 32, 1, 4);
        warmed<<<1, 32>>>(pool, pool + distance + 32, 0, 3);
        for (int step : {32, -32}) {
            walk<<<1, 32>>>(pool, 0, step, 4, pool + distance / 32 * 32);
            walk<<<1, 32>>>(pool + 128, size_t(-128), step, 4, pool + distance / 32 * 32);
        }
    }
    float *in = numbers<float>(256);
    scatter_launch(copylift::launch_config(1, 32), in, numbers<int>(4), 4, in);
    scatter_launch(copylift::launch_config(1, 32), in, numbers<int>(4), 4, numbers<float>(256));
    downwards<<<1, 32>>>(in + 32, in, 128, -32u);
    endless<<<1, 32>>>(in, in + 64, 128);
    return finish();
}

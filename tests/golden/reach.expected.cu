// Loops that write global memory are prefetched at the launches whose reads and writes cannot meet.
// RUN: --all --query-allocations
#include "harness.h"
#include <copylift/tensor.h>

// The guard keeps the last trip out of the array that follows.
template <int stages>
__device__ __forceinline__ void mirror_body(const float *in, float *out, int count)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // They rely on the block shape that this program launches.
    constexpr bool proved = true;
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    int first_ahead = 0;
    auto prefetch = [&] {
        auto &first = first_ahead;
        if (first < count) {
            auto &line = line_stages[pipe.current_stage()];
            const int i = first + threadIdx.x;
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (proved) {
                copylift::load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0],
                        [&](int, int c) { return &in[int(unsigned(first) + c)]; })
                        .only_where([&](int, int c) { return int(unsigned(first) + c) < count; }, 0.0f));
            } else {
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

__global__ void mirror(const float *in, float *out, int count)
{
    mirror_body<1>(in, out, count);
}

__global__ void mirror_staged(const float *in, float *out, int count)
{
    mirror_body<3>(in, out, count);
}

// Launches mirror, or mirror_staged where the device and the arguments allow it.
inline void mirror_launch(copylift::launch_config launch, const float *in, float *out, int count)
{
    const copylift::range first_range = copylift::trips_over(count, 32) * 32;
    const copylift::range i_range = first_range + copylift::indices_below(launch.block_size.x);
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, copylift::as_signed(copylift::kept_below(copylift::as_signed(i_range), count)) * 4 + copylift::range(0, 4),
            out, copylift::as_signed(copylift::kept_below(copylift::as_signed(i_range), count)) * 4 + copylift::range(0, 4)))
        mirror_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count);
    else
        mirror<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count);
}

// A step of either sign, and an offset that is negative only by wrapping.
template <int stages>
__device__ __forceinline__ void walk_body(const float *in, size_t skip, int step, int trips, float *out)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    in += skip;
    copylift::pipeline<stages> pipe;
    int k_ahead = 1;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k <= trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            copylift::load_tiles<32>(
                copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[c]; }));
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

__global__ void walk(const float *in, size_t skip, int step, int trips, float *out)
{
    walk_body<1>(in, skip, step, trips, out);
}

__global__ void walk_staged(const float *in, size_t skip, int step, int trips, float *out)
{
    walk_body<3>(in, skip, step, trips, out);
}

// Launches walk, or walk_staged where the device and the arguments allow it.
inline void walk_launch(copylift::launch_config launch, const float *in, size_t skip, int step, int trips, float *out)
{
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, copylift::range(skip) * 4 + copylift::trips_over(copylift::range(trips) - 1 + 1, 1) * step * 4 + copylift::indices_below(launch.block_size.x) * 4 + copylift::range(0, 4),
            out, copylift::trips_over(copylift::range(trips) - 1 + 1, 1) * step * 4 + copylift::indices_below(launch.block_size.x) * 4 + copylift::range(0, 4)))
        walk_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, skip, step, trips, out);
    else
        walk<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, skip, step, trips, out);
}

// Its cursors have already moved in earlier loops, one of them backwards.
template <int stages>
__device__ __forceinline__ void warmed_body(const float *in, float *out, int skipped, int trips)
{
    __shared__ __align__(16) float line_stages[stages][32];
    int from = threadIdx.x + 96;
    for (int k = 2; k >= 0; k--)
        from -= 32;
    for (int k = 0; k < skipped; k++)
        out += 32;
    copylift::pipeline<stages> pipe;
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

__global__ void warmed(const float *in, float *out, int skipped, int trips)
{
    warmed_body<1>(in, out, skipped, trips);
}

__global__ void warmed_staged(const float *in, float *out, int skipped, int trips)
{
    warmed_body<3>(in, out, skipped, trips);
}

// Launches warmed, or warmed_staged where the device and the arguments allow it.
inline void warmed_launch(copylift::launch_config launch, const float *in, float *out, int skipped, int trips)
{
    const copylift::range from_range = copylift::indices_below(launch.block_size.x) + 96 + copylift::range(3) * -32 + copylift::trips_over(trips, 1) * 32;
    const copylift::range k_range = copylift::trips_over(trips, 1);
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, copylift::as_signed(from_range) * 4 + copylift::range(0, 4),
            out, (copylift::trips_over(skipped, 1) * 32 + (copylift::range(0) | 32)) * 4 + copylift::as_unsigned(k_range * 32 + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4)))
        warmed_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, skipped, trips);
    else
        warmed<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, skipped, trips);
}

// A double cannot tell its first trip from its last.
template <int stages>
__device__ __forceinline__ void stamped_body(const float *in, float *out, long long first, int n)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    long long k_ahead = first;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < first + n) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            copylift::load_tiles<32>(
                copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[k - first + c]; }));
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

__global__ void stamped(const float *in, float *out, long long first, int n)
{
    stamped_body<1>(in, out, first, n);
}

__global__ void stamped_staged(const float *in, float *out, long long first, int n)
{
    stamped_body<3>(in, out, first, n);
}

// Launches stamped, or stamped_staged where the device and the arguments allow it.
inline void stamped_launch(copylift::launch_config launch, const float *in, float *out, long long first, int n)
{
    const copylift::range k_range = first + copylift::trips_over(copylift::range(first) + n - first, 32) * 32;
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, (k_range - first + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4),
            out, (k_range - first + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4)))
        stamped_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, first, n);
    else
        stamped<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, first, n);
}

// No argument bounds a gather, so the driver is asked.
template <int stages>
__device__ __forceinline__ void scatter_body(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            copylift::load_tiles<32>(
                copylift::make_tile<1, 32>(&line[0],
                    [&](int, int c) { return &in[unsigned(k * 32) + c]; }));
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
{
    scatter_body<1>(in, rows, trips, out);
}

__global__ void scatter_staged(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    scatter_body<3>(in, rows, trips, out);
}

// Launches scatter, or scatter_staged where the device and the arguments allow it.
inline void scatter_launch(copylift::launch_config launch, const float *in, const int *__restrict__ rows, int trips, float *out)
{
    if (launch.shared_size == 0 &&
        copylift::are_apart(in, out))
        scatter_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, trips, out);
    else
        scatter<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, trips, out);
}

// Its address is taken, so it has callers that are not seen. The one that is seen needs no test.
template <int stages>
__device__ __forceinline__ void vouched_body(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < trips) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (lifted) {
                copylift::load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0],
                        [&](int, int c) { return &in[unsigned(k * 32) + c]; }));
            } else {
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

__global__ void vouched(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    vouched_body<1>(in, rows, trips, out);
}

__global__ void vouched_staged(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    vouched_body<3>(in, rows, trips, out);
}

// Launches vouched, or vouched_staged where the device and the arguments allow it.
// in and out must be in different allocations, as they are in this program's launches.
inline void vouched_launch(copylift::launch_config launch, const float *in, const int *__restrict__ rows, int trips, float *out)
{
    if (launch.shared_size == 0)
        vouched_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, trips, out);
    else
        vouched<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, trips, out);
}

void launch_vouched()
{
    float *in, *out;
    cudaMalloc(&in, 1024);
    cudaMalloc(&out, 1024);
    cudaMemcpy(in, numbers<float>(256), 1024, cudaMemcpyDeviceToDevice);
    cudaMemset(out, 0, 1024);
    vouched_launch(copylift::launch_config(1, 32), in, numbers<int>(4), 4, out);
    float *both = numbers<float>(256);
    auto *unseen = &vouched;
    unseen<<<1, 32>>>(both, numbers<int>(4), 4, both);
}

// An unsigned step that goes down, until the counter wraps past its bound.
template <int stages>
__device__ __forceinline__ void downwards_body(const float *in, float *out, unsigned count, unsigned step)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    unsigned k_ahead = 96;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < count) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            copylift::load_tiles<32>(
                copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[k + c]; }));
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

__global__ void downwards(const float *in, float *out, unsigned count, unsigned step)
{
    downwards_body<1>(in, out, count, step);
}

__global__ void downwards_staged(const float *in, float *out, unsigned count, unsigned step)
{
    downwards_body<3>(in, out, count, step);
}

// Launches downwards, or downwards_staged where the device and the arguments allow it.
inline void downwards_launch(copylift::launch_config launch, const float *in, float *out, unsigned count, unsigned step)
{
    const copylift::range k_range = 96 + copylift::trips_over(copylift::as_unsigned(count) - copylift::as_unsigned(96), copylift::as_unsigned(step)) * step;
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, copylift::as_unsigned(k_range + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4),
            out, copylift::as_unsigned(k_range + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4)))
        downwards_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count, step);
    else
        downwards<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count, step);
}

#ifdef IN_PLACE
#define RESULT in
#else
#define RESULT out
#endif

// Another build passes one allocation twice, so the driver is asked.
template <int stages>
__device__ __forceinline__ void configured_body(const float *in, const int *__restrict__ rows, float *out)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < 4) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            copylift::load_tiles<32>(
                copylift::make_tile<1, 32>(&line[0],
                    [&](int, int c) { return &in[unsigned(k * 32) + c]; }));
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &line = line_stages[pipe.current_stage()];
        out[(k + 1 + rows[k] % 2) * 32 + threadIdx.x] = line[31 - threadIdx.x];
    }
}

__global__ void configured(const float *in, const int *__restrict__ rows, float *out)
{
    configured_body<1>(in, rows, out);
}

__global__ void configured_staged(const float *in, const int *__restrict__ rows, float *out)
{
    configured_body<3>(in, rows, out);
}

// Launches configured, or configured_staged where the device and the arguments allow it.
inline void configured_launch(copylift::launch_config launch, const float *in, const int *__restrict__ rows, float *out)
{
    if (launch.shared_size == 0 &&
        copylift::are_apart(in, out))
        configured_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, out);
    else
        configured<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, rows, out);
}

void launch_configured()
{
    float *in, *out;
    cudaMalloc(&in, 1024);
    cudaMalloc(&out, 1024);
    cudaMemcpy(in, numbers<float>(256), 1024, cudaMemcpyDeviceToDevice);
    cudaMemset(out, 0, 1024);
    configured_launch(copylift::launch_config(1, 32), in, numbers<int>(4), RESULT);
}

// Its bound is the largest size, not -1.
template <int stages>
__device__ __forceinline__ void endless_body(const float *in, float *out, size_t count)
{
    // Its copies rely on the block shape that this program launches.
    __shared__ __align__(16) float line_stages[stages][32];
    copylift::pipeline<stages> pipe;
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
                copylift::load_tiles<32>(
                    copylift::make_tile<1, 32>(&line[0], [&](int, int c) { return &in[k + c]; }));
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

__global__ void endless(const float *in, float *out, size_t count)
{
    endless_body<1>(in, out, count);
}

__global__ void endless_staged(const float *in, float *out, size_t count)
{
    endless_body<3>(in, out, count);
}

// Launches endless, or endless_staged where the device and the arguments allow it.
inline void endless_launch(copylift::launch_config launch, const float *in, float *out, size_t count)
{
    const copylift::range k_range = copylift::trips_over(copylift::as_unsigned(-1) - copylift::as_unsigned(0), 32) * 32;
    if (launch.shared_size == 0 &&
        copylift::never_meet(
            in, (copylift::kept_below(copylift::as_unsigned(k_range), count) + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4),
            out, (copylift::kept_below(copylift::as_unsigned(k_range), count) + copylift::indices_below(launch.block_size.x)) * 4 + copylift::range(0, 4)))
        endless_staged<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count);
    else
        endless<<<launch.grid_size, launch.block_size, launch.shared_size, launch.in_stream>>>(in, out, count);
}

int main()
{
    launch_vouched();
    for (int distance : {128, 100, 96, 32, -32, -100}) {
        float *pool = numbers<float>(640) + 256;
        mirror_launch(copylift::launch_config(1, 32), pool, pool + distance, 100);
        stamped_launch(copylift::launch_config(1, 32), pool, pool + distance, 1700000000000000000, 96);
        warmed_launch(copylift::launch_config(1, 32), pool, pool + distance - 32, 1, 4);
        warmed_launch(copylift::launch_config(1, 32), pool, pool + distance + 32, 0, 3);
        for (int step : {32, -32}) {
            walk_launch(copylift::launch_config(1, 32), pool, 0, step, 4, pool + distance / 32 * 32);
            walk_launch(copylift::launch_config(1, 32), pool + 128, size_t(-128), step, 4, pool + distance / 32 * 32);
        }
    }
    float *in = numbers<float>(256);
    scatter_launch(copylift::launch_config(1, 32), in, numbers<int>(4), 4, in);
    scatter_launch(copylift::launch_config(1, 32), in, numbers<int>(4), 4, numbers<float>(256));
    launch_configured();
    downwards_launch(copylift::launch_config(1, 32), in + 32, in, 128, -32u);
    endless_launch(copylift::launch_config(1, 32), in, in + 64, 128);
    return finish();
}

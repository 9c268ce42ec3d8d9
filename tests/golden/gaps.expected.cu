// An unsigned guard can hold, fail and hold again inside a few elements: when its bound is a small negative number.
// RUN: --target sm_90
#include "harness.h"
#include <copylift/tensor.h>

__global__ void window(const float *__restrict__ in, int first, int length, float *__restrict__ out)
{
    __shared__ __align__(16) float s_stages[2][8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
            if (!copylift::try_load_tiles<32, 8>(
                    copylift::make_tile<8, 32>(&s[0][0], [&](int r, int c) { return &in[k * 256 + r * 32 + c]; })
                        .only_where([&](int, int c) { return (unsigned)(c - first) < (unsigned)length; }, 0.0f).with_gaps())) {
                s[y][x] = unsigned(x - first) < unsigned(length) ? in[k * 256 + y * 32 + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, s_stages);
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[7 - y][31 - x];
    }
    out[y * 32 + x] = sum;
}

__global__ void bytes(const char *__restrict__ in, unsigned first, unsigned length, char *__restrict__ out)
{
    __shared__ __align__(16) char s_stages[2][256];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
            if (!copylift::try_load_tiles<256>(
                    copylift::make_tile<1, 256>(&s[0], [&](int, unsigned c) { return &in[k * 256 + c]; })
                        .only_where([&](int, unsigned c) { return first + c < length; }, 0).with_gaps())) {
                s[threadIdx.x] = first + threadIdx.x < length ? in[k * 256 + threadIdx.x] : 0;
            }
        }
        pipe.commit_stage();
    }, s_stages);
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[255 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

// Its chunks start on multiples of 4, so none holds a wrap.
// copylift: rung=tensor
template <class Map1>
__device__ __forceinline__ void aligned_body(const Map1 &in_map, const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    const bool lifted = copylift::block_is(in_map, 256, 1, 1);
    auto tma = copylift::make_engine<0, 1, 256>(in_map, lifted);
    __shared__ __align__(128) float s[256];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    if (lifted) {
        tma.load_single(0,
            copylift::in_tensor(copylift::make_tile<1, 256>(&s[0], [&](int, unsigned c) { return &in[c]; })
                .only_where([&](int, unsigned c) { return c - 4 * skipped < length; }, 0.0f), in_map, 0 - skipped * 4));
    } else {
        s[threadIdx.x] = threadIdx.x - 4 * skipped < length ? in[threadIdx.x] : 0.0f;
    }
    copylift::wait_all();
    tma.wait_singles();
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x];
}

__global__ void aligned(const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{ aligned_body(copylift::no_map(), in, skipped, length, out); }

__global__ void aligned_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<256> in_map,
    const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{ aligned_body(in_map, in, skipped, length, out); }

// Launches aligned, or aligned_tensor where the device and the arguments allow it.
inline void aligned_launch(copylift::launch_config launch, const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    copylift::tensor_map<256> in_map;
    if (launch.shared_size == 0 && launch.block_is(256) &&
        in_map.describe_tensor(copylift::for_loads, in, copylift::range(skipped) * 16, copylift::axis(4, 0 - copylift::range(skipped) * 4).starting_at_zero().ending_at(length)))
        return launch.run(aligned_tensor, in_map, in, skipped, length, out);
    launch.run(aligned, in, skipped, length, out);
}

// The comparisons are signed, of values that wrapped before they were widened.
__global__ void from_column(const float *__restrict__ in, unsigned first, long least, float *__restrict__ out)
{
    __shared__ __align__(16) float s_stages[2][256];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            if (!copylift::try_load_tiles<256>(
                    copylift::make_tile<1, 256>(&s[0], [&](int, unsigned c) { return &in[k * 256 + c]; })
                        .only_where([&](int, unsigned c) { return c - first >= least; }, 0.0f).with_gaps())) {
                s[threadIdx.x] = threadIdx.x - first >= least ? in[k * 256 + threadIdx.x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, s_stages);
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[255 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

__global__ void from_row(const float *__restrict__ in, unsigned first, long least, float *__restrict__ out)
{
    __shared__ __align__(16) float s_stages[2][8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 4) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            if (!copylift::try_load_tiles<32, 8>(
                    copylift::make_tile<8, 32>(&s[0][0], [&](int r, int c) { return &in[k * 256 + r * 32 + c]; })
                        .only_where([&](int r, int) { return r - first >= least; }, 0.0f))) {
                s[y][x] = y - first >= least ? in[k * 256 + y * 32 + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    }, s_stages);
    prefetch(0);
    for (int k = 0; k < 4; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[7 - y][31 - x];
    }
    out[y * 32 + x] = sum;
}

// Unsigned arguments stand for negative numbers, so the launcher cannot count the iterations from their values.
// copylift: rung=tensor
template <class Map1>
__device__ __forceinline__ void stepped_body(const Map1 &in_map, const float *__restrict__ in, unsigned first, unsigned step, float *__restrict__ out)
{
    const bool lifted = copylift::block_is(in_map, 32, 1, 1);
    auto tma = copylift::make_engine<3, 0, 32>(in_map, lifted);
    __shared__ __align__(128) float s_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    unsigned k_ahead = first + 96, row_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        auto &row = row_ahead;
        if (k < 128) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
            if (lifted) {
                tma.load_stage(pipe,
                    copylift::in_tensor(copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[row * 32 + c]; }), in_map, row * 32));
            } else {
                s[threadIdx.x] = in[row * 32 + threadIdx.x];
            }
            k += step, row++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch, s_stages);
    for (unsigned k = first + 96, row = 0; k < 128; k += step, row++) {
        copylift::wait_groups<1>();
        tma.wait_stage(pipe);
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

__global__ void stepped(const float *__restrict__ in, unsigned first, unsigned step, float *__restrict__ out)
{ stepped_body(copylift::no_map(), in, first, step, out); }

__global__ void stepped_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32> in_map,
    const float *__restrict__ in, unsigned first, unsigned step, float *__restrict__ out)
{ stepped_body(in_map, in, first, step, out); }

// Launches stepped, or stepped_tensor where the device and the arguments allow it.
inline void stepped_launch(copylift::launch_config launch, const float *__restrict__ in, unsigned first, unsigned step, float *__restrict__ out)
{
    copylift::tensor_map<32> in_map;
    if (launch.shared_size == 0 && launch.block_is(32) &&
        in_map.describe_tensor(copylift::for_loads, in, 0, copylift::axis(4, copylift::trips_over(32 - copylift::as_signed(first), copylift::as_signed(step)) * 32)))
        return launch.run(stepped_tensor, in_map, in, first, step, out);
    launch.run(stepped, in, first, step, out);
}

// A limit of -1 means none.
__global__ void limited(const float *__restrict__ in, int limit, int rows, float *__restrict__ out)
{
    __shared__ __align__(16) float s_stages[3][32];
    float sum = 0;
    copylift::pipeline<3> pipe;
    unsigned row_ahead = 0;
    bool has_ended = false;
    auto prefetch = [&] {
        auto &row = row_ahead;
        if (!has_ended) {
            has_ended = true;
            while (row < unsigned(limit)) {
                auto &s = s_stages[pipe.current_stage()];
                if (int(row) == rows)
                    break;
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[row * 32 + c]; }))) {
                    s[threadIdx.x] = in[row * 32 + threadIdx.x];
                }
                row++;
                has_ended = false;
                break;
            }
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch, s_stages);
    for (unsigned row = 0; row < unsigned(limit); row++) {
        if (int(row) == rows)
            break;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int length : {-1, -2, -5, 20})
        for (int first : {2, 3, 7}) {
            window<<<1, dim3(32, 8)>>>(numbers<float>(1024), first, length, numbers<float>(256));
            bytes<<<1, 256>>>(numbers<char>(1024), -first, length, numbers<char>(256));
            aligned_launch(copylift::launch_config(1, 256), numbers<float>(256), first, length, numbers<float>(256));
        }
    from_column<<<1, 256>>>(numbers<float>(1024), 1, 2, numbers<float>(256));
    from_row<<<1, dim3(32, 8)>>>(numbers<float>(1024), 1, 2, numbers<float>(256));
    stepped_launch(copylift::launch_config(1, 32), numbers<float>(128), 0, -32u, numbers<float>(32));
    stepped_launch(copylift::launch_config(1, 32), numbers<float>(128), -96u, 32, numbers<float>(32));
    limited<<<1, 32>>>(numbers<float>(128), -1, 4, numbers<float>(32));
    return finish();
}

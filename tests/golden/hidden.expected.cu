// Code that this build leaves out, and names that do not mean what they did.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// The other arms only do arithmetic on the thread's own numbers.
template <bool Squared> __global__ void other_arithmetic(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<Squared == 1>::is_open;
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float s_stages[stages][32];
    float sums[2] = {0, 0};
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[k * 32 + c]; })))) {
                s[threadIdx.x] = in[k * 32 + threadIdx.x];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k++) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        if constexpr (Squared)
            sums[0] += s[31 - threadIdx.x] * s[31 - threadIdx.x];
        else
            sums[0] += fabsf(s[31 - threadIdx.x]);
#ifdef ALL_PAIRS
        for (int j = 0; j < 32; j++)
            sums[j & 1] = fmaf(s[j], s[threadIdx.x], sums[j & 1]);
#endif
    }
    out[threadIdx.x] = sums[0] - sums[1];
}

__global__ void other_steps(const float *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // The #if shuts out builds whose code was not analysed.
#if defined(SCALE)
    constexpr bool proved = false;
#else
    constexpr bool proved = true;
#endif
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float skipping[32], scaled_stages[stages][32];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [loop-form]
        skipping[threadIdx.x] = in[k * 32 + threadIdx.x];
        __syncthreads();
        sum += skipping[31 - threadIdx.x];
        __syncthreads();
#ifdef SKIP
        sum = 0;
        ++k;
#endif
    }
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &scaled = scaled_stages[pipe.current_stage()];
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&scaled[0], [&](int, unsigned c) { return &in[k * 32 + c]; })))) {
                scaled[threadIdx.x] = in[k * 32 + threadIdx.x];
            }
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k++) {
        prefetch();
        auto &scaled = scaled_stages[pipe.current_stage()];
#ifdef SCALE
        scaled[threadIdx.x] *= 2;
#endif
        copylift::wait_groups<2>();
        __syncthreads();
        sum += scaled[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

constexpr int margin = 4;

__device__ int inside(int n, int t)
{
    return margin * n + t;
}

// copylift: rung=tile
__global__ void hidden_names(const float *in, float *out, int n, int m)
{
    __shared__ __align__(16) float a[32], b[32], c[32];
    const int t = threadIdx.x, i = n + t, margin = m;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    if (!copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&a[0], [&](int, int tile_col) { return &in[::margin * n + tile_col]; }))) {
        a[t] = in[inside(n, t)];
    }
    {
        enum { n = 8 };
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(b[t], in[i]);
    }
#define EDGE 0.5f
    float value = EDGE;
#undef EDGE
#define EDGE 2.5f
    if (t < n)
        value = in[2 * t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [not-editable]
    c[t] = value;
    copylift::wait_all();
    __syncthreads();
    out[t] = a[31 - t] + b[31 - t] * margin + c[31 - t] * EDGE;
}

#define AFTER (row + 1)

__global__ void cursors(const float *in, float *out, int n)
{
    __shared__ __align__(16) float s[32], u_stages[3][32];
    float sum = 0;
    int row = 2, next, at = 0;
    for (row = 0, next = AFTER; row < n; row++, next++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [not-editable]
        s[threadIdx.x] = in[next * 32 + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    for (int pass = 0; pass < 2; pass++) {
        copylift::pipeline<3> pipe;
        auto at_ahead = at;
        int k_ahead = 0;
        auto prefetch = [&] {
            auto &at = at_ahead;
            auto &k = k_ahead;
            if (k < n) {
                auto &u = u_stages[pipe.current_stage()];
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-tile]
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 32>(&u[0], [&](int, unsigned c) { return &in[at + c]; }))) {
                    u[threadIdx.x] = in[at + threadIdx.x];
                }
                at += 32;
                k++;
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        for (int k = 0; k < n; k++) {
            at += 32;
            copylift::wait_groups<1>();
            __syncthreads();
            prefetch();
            auto &u = u_stages[pipe.current_stage()];
            sum += u[31 - threadIdx.x] * sizeof(at);
        }
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    other_arithmetic<true><<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    other_steps<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    hidden_names<<<1, 32>>>(numbers<float>(44), numbers<float>(32), 3, 2);
    cursors<<<1, 32>>>(numbers<float>(192), numbers<float>(32), 3);
    return finish();
}

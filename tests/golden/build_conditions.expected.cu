// The gate repeats an #if whose hidden arm could do anything. tests/scripts/parsing.py verifies the other build.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// The other build writes the next tile, so a prefetch would be wrong there.
__global__ void writes_source(float *__restrict__ in, float *__restrict__ out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // The #if shuts out builds whose code was not analysed.
#if defined(OTHER)
    constexpr bool proved = false;
#else
    constexpr bool proved = true;
#endif
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float s_stages[stages][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; })))) {
                s[t] = in[k + t];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
#ifdef OTHER
        in[k + 32 + t] = sum;
#endif
        if (!proved) __syncthreads();
    }
    out[t] = sum;
}

// The conditional moves with the copy.
__global__ void either_copy(float *__restrict__ in, float *__restrict__ out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // The #if shuts out builds whose code was not analysed.
#if defined(OTHER)
    constexpr bool proved = false;
#else
    constexpr bool proved = true;
#endif
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float s_stages[stages][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            #if !defined(OTHER)
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; })))) {
                s[t] = in[k + t];
            }
            #else
            s[31 - t] = 2 * in[k + t];
            #endif
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
        if (!proved) __syncthreads();
    }
    out[t] = sum;
}

#ifdef OTHER
#define TRACE(at) in[at] = sum
#else
#define TRACE(at)
#endif

// The arm is in a macro.
__global__ void in_macro(float *__restrict__ in, float *__restrict__ out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // The #if shuts out builds whose code was not analysed.
#if defined(OTHER)
    constexpr bool proved = false;
#else
    constexpr bool proved = true;
#endif
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float s_stages[stages][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; })))) {
                s[t] = in[k + t];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
        TRACE(k + 32 + t);
        if (!proved) __syncthreads();
    }
    out[t] = sum;
}

__device__ void trace(float *to, float value)
{
#if OTHER > 0
    *to = value;
#endif
}

// Or in a helper.
__global__ void in_helper(float *__restrict__ in, float *__restrict__ out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    // The #if shuts out builds whose code was not analysed.
#if OTHER > 0
    constexpr bool proved = false;
#else
    constexpr bool proved = true;
#endif
    constexpr int stages = proved ? 3 : 1;
    __shared__ __align__(16) float s_stages[stages][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!(proved && copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; })))) {
                s[t] = in[k + t];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
        trace(in + k + 32 + t, sum);
        if (!proved) __syncthreads();
    }
    out[t] = sum;
}

#ifdef OTHER
#define LDG(p) *(p)
#else
#define LDG(p) __ldg(p)
#endif

// Both definitions only load, which needs no gate.
__global__ void plain_loads(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; }))) {
                s[t] = LDG(&in[k + t]);
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
    }
    out[t] = sum;
}

constexpr float SCALE = 3;

template <class T> __device__ T cube(T x)
{
    return x * x * x;
}

// Nor does an arm that only computes.
__global__ void computing(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ __align__(16) float s_stages[3][32];
    const int t = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[k + c]; }))) {
                s[t] = in[k + t];
            }
            k += 32;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[31 - t];
#ifdef OTHER
        sum += SCALE * floorf(cube<float>(s[t]));
#endif
    }
    out[t] = sum;
}

#ifdef OTHER
#define READ(x) (2 * (x))
#else
#define READ(x) (x)
#endif

// The other definition changes the value, so the statement must stay.
// CHECK: :[[@LINE+7]]:9: remark: not prefetched: {{.*}} [loop-synchronises]
__global__ void scaled(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = READ(in[k + t]);
        __syncthreads();
        sum += s[31 - t];
        __syncthreads();
    }
    out[t] = sum;
}

#ifdef OTHER
#define ONCE
#endif
#ifdef ONCE
#define LOG(at) in[at] = sum
#else
#define LOG(at)
#endif
#undef ONCE

// At the kernel, the condition no longer says which definition was taken.
// CHECK: :[[@LINE+7]]:9: remark: not prefetched: {{.*}} [loop-synchronises]
__global__ void redefined(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
        LOG(k + 32 + t);
        __syncthreads();
    }
    out[t] = sum;
}

// An edit above it must not change its result.
__global__ void numbered(float *out)
{
#line 185
    out[threadIdx.x] = __LINE__;
}

int main()
{
    writes_source<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    either_copy<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    in_macro<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    in_helper<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    plain_loads<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    computing<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    scaled<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    redefined<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    numbered<<<1, 32>>>(numbers<float>(32));
    return finish();
}

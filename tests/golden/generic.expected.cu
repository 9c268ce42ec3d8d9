// One text serves all instantiations, so it must keep what any of them does.
// RUN: --all
#include "harness.h"
#include <cuda_fp16.h>
#include <copylift/async.h>

__device__ float widen(float value) { return value; }
__device__ float widen(int value) { return value / 256.0f; }

template <class T> __global__ void overloaded(const T *in, float *out)
{
    __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} a call or a cast {{.*}} [not-a-copy]
    s[threadIdx.x] = widen(in[2 * threadIdx.x]);
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

template <class T> __global__ void rounded(const T *in, T *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::is_arithmetic<T>()>::is_open;
    __shared__ T narrowed[32], kept[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} a call or a cast {{.*}} [not-a-copy]
    narrowed[threadIdx.x] = (float)in[2 * threadIdx.x];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async_if(proved, kept[threadIdx.x], in[2 * threadIdx.x]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = narrowed[31 - threadIdx.x] + kept[31 - threadIdx.x];
}

// A renamed copy would not have the specialisation.
template <class T> __device__ void stage(T *s, const T *in)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [not-editable]
    s[threadIdx.x] = in[2 * threadIdx.x];
}

template <> __device__ void stage<int>(int *s, const int *in)
{
    s[threadIdx.x] = in[threadIdx.x] + 1;
}

template <class T> __global__ void specialised(const T *in, T *out)
{
    __shared__ T s[32];
    stage(s, in);
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

struct Dense {
    static constexpr int step = 1;
};
enum class Half { low, high };

// Any other layout would have the same size, so the gate names the class.
template <class Layout, Half half> __global__ void tagged(const float *in, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<Layout, ::Dense>() && int(half) == 1 &&
        Dense::step == 1 && int(Half::high) == 1>::is_open;
    __shared__ __align__(16) float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    if (!(proved && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0], [&](int, int c) { return &in[unsigned(c + 32)]; })))) {
        s[threadIdx.x] = in[threadIdx.x * Layout::step + (half == Half::high ? 32 : 0)];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// The tile's fill is a number, which does not convert to the type behind the closed gate.
template <class T> __global__ void filled(const T *in, T *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::is_arithmetic<T>();
    __shared__ __align__(16) T s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    if (!(proved && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &in[c]; })
                .only_where([&](int, unsigned c) { return c < n; }, 0)))) {
        s[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : T();
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// Behind the closed gate, the default still converts straight to the stored type.
template <class T> __global__ void defaulted(const T *in, T *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::is_arithmetic<T>();
    __shared__ T s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    if (threadIdx.x < n)
        copylift::copy_async_if(proved, s[threadIdx.x], in[2 * threadIdx.x]);
    else
        s[threadIdx.x] = 0.1;
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// One launch serves every instantiation, so it asks the device how much room the static array leaves for stages.
template <int launched_stages, int Kept>
__device__ __forceinline__ void both_kinds_body(const float4 *in, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = Kept == 32;
    constexpr int stages = proved ? launched_stages : 1;
    __shared__ float kept[Kept];
    extern __shared__ float4 quads[];
    kept[threadIdx.x] = threadIdx.x;
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto *const quads_first = quads;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto *const quads = pipe.in_stage(quads_first);
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-element]
            copylift::copy_async_if(proved, quads[threadIdx.x], &in[k + threadIdx.x], k + threadIdx.x < n, float4());
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 32);
        auto *const quads = pipe.in_stage(quads_first);
        sum += quads[31 - threadIdx.x].w + kept[threadIdx.x ^ 1];
    }
    out[threadIdx.x] = sum;
}

template <int Kept> __global__ void both_kinds(const float4 *in, float *out, int n)
{ both_kinds_body<1, Kept>(in, out, n); }

template <int Kept> __global__ void both_kinds_staged(const float4 *in, float *out, int n)
{ both_kinds_body<2, Kept>(in, out, n); }

// Launches both_kinds, or both_kinds_staged where the device and the arguments allow it.
template <int Kept>
inline void both_kinds_launch(copylift::launch_config launch, const float4 *in, float *out, int n)
{
    if ((Kept == 32) && copylift::allow_shared(both_kinds_staged<Kept>, 256, copylift::staged_bytes(2, launch.shared_size)))
        return launch.with_shared(copylift::staged_bytes(2, launch.shared_size)).run(both_kinds_staged<Kept>, in, out, n);
    launch.run(both_kinds<Kept>, in, out, n);
}

template <int Kept> void launch_both_kinds(size_t bytes)
{
    both_kinds_launch<Kept>(copylift::launch_config(1, 32, bytes), reinterpret_cast<float4 *>(numbers<float>(280)), numbers<float>(32), 70);
}

struct Bytes {
    char bytes[3];
};

int main()
{
    overloaded<<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    overloaded<<<1, 32>>>(numbers<int>(64), numbers<float>(32));
    rounded<<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    specialised<<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    specialised<<<1, 32>>>(numbers<int>(64), numbers<int>(32));
    tagged<Dense, Half::high><<<1, 32>>>(numbers<float>(64), numbers<float>(32));
    filled<<<1, 32>>>(numbers<float>(20), numbers<float>(32), 20);
    filled<<<1, 32>>>(reinterpret_cast<Bytes *>(numbers<char>(60)), reinterpret_cast<Bytes *>(numbers<char>(96)), 20);
    defaulted<<<1, 32>>>(numbers<float>(40), numbers<float>(32), 20);
    defaulted<<<1, 32>>>(numbers<double>(40), numbers<double>(32), 20);
    defaulted<<<1, 32>>>(numbers<__half>(40), numbers<__half>(32), 20);
    launch_both_kinds<32>(512);
    launch_both_kinds<8192>(12000);
    return finish();
}

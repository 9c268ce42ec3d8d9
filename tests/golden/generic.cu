// One text serves all instantiations, so it must keep what any of them does.
// RUN: --all
#include "harness.h"
#include <cuda_fp16.h>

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
    __shared__ T narrowed[32], kept[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} a call or a cast {{.*}} [not-a-copy]
    narrowed[threadIdx.x] = (float)in[2 * threadIdx.x];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    kept[threadIdx.x] = static_cast<T>(in[2 * threadIdx.x]);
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
    __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    s[threadIdx.x] = in[threadIdx.x * Layout::step + (half == Half::high ? 32 : 0)];
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// The tile's fill is a number, which does not convert to the type behind the closed gate.
template <class T> __global__ void filled(const T *in, T *out, int n)
{
    __shared__ T s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    s[threadIdx.x] = threadIdx.x < n ? in[threadIdx.x] : T();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// Behind the closed gate, the default still converts straight to the stored type.
template <class T> __global__ void defaulted(const T *in, T *out, int n)
{
    __shared__ T s[32];
    T value = 0.1;
    if (threadIdx.x < n)
        value = in[2 * threadIdx.x];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    s[threadIdx.x] = value;
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// One launch serves every instantiation, so it asks the device how much room the static array leaves for stages.
template <int Kept> __global__ void both_kinds(const float4 *in, float *out, int n)
{
    __shared__ float kept[Kept];
    extern __shared__ float4 quads[];
    kept[threadIdx.x] = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        float4 quad = {0, 0, 0, 0};
        if (k + threadIdx.x < n)
            quad = in[k + threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-element]
        quads[threadIdx.x] = quad;
        __syncthreads();
        sum += quads[31 - threadIdx.x].w + kept[threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

template <int Kept> void launch_both_kinds(size_t bytes)
{
    both_kinds<Kept><<<1, 32, bytes>>>(reinterpret_cast<float4 *>(numbers<float>(280)), numbers<float>(32), 70);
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

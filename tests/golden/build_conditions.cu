// The gate repeats an #if whose hidden arm could do anything. tests/scripts/parsing.py verifies the other build.
// RUN:
#include "harness.h"

// The other build writes the next tile, so a prefetch would be wrong there.
__global__ void writes_source(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        in[k + 32 + t] = sum;
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// The conditional moves with the copy.
__global__ void either_copy(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
#if !defined(OTHER)
        s[t] = in[k + t];
#else
        s[31 - t] = 2 * in[k + t];
#endif
        __syncthreads();
        sum += s[31 - t];
        __syncthreads();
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
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
        TRACE(k + 32 + t);
        __syncthreads();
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
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
        trace(in + k + 32 + t, sum);
        __syncthreads();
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
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = LDG(&in[k + t]);
        __syncthreads();
        sum += s[31 - t];
        __syncthreads();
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
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        sum += SCALE * floorf(cube<float>(s[t]));
#endif
        __syncthreads();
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

#ifdef OTHER
#define MODE 2
#else
#define MODE 1
#define BLOCK 32
#endif
#define FAST MODE == 1
#define PICK MODE ? 0 : 1

// `!FAST` would negate only MODE.
__global__ void compared(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#if FAST
        sum += 1;
#else
        in[k + 32 + t] = sum;
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// `defined(OTHER) || PICK` would never hold.
__global__ void picked(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        in[k + 32 + t] = sum;
#elif PICK
        in[t] = 0;
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// Outside its #ifdef, the condition would divide by zero.
__global__ void divided(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifdef BLOCK
#if 1024 % BLOCK
        in[k + 32 + t] = sum;
#endif
#endif
        __syncthreads();
    }
    out[t] = sum;
}

__device__ void round(float *state, int at)
{
    state[at] += 2;
}

struct Mask {
    int bits;
    __device__ void trunc() { bits = 15; }
};

template <class T> __device__ int narrow(T bits)
{
    return bits = 15;
}

// The name is the library's, but the function is not.
__global__ void own_round(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        round(in, k + 32 + t);
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// Nor is a method.
__global__ void own_method(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    Mask mask{31};
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + (t & mask.bits)];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        mask.trunc();
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// The template argument makes the parameter a reference.
__global__ void by_reference(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    int mask = 31;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + (t & mask)];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        sum += narrow<int &>(mask);
#endif
        __syncthreads();
    }
    out[t] = sum;
}

using Bits = int &;

__device__ int halve(Bits bits)
{
    return bits /= 2;
}

// So does the alias.
__global__ void by_alias(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    int mask = 31;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + (t & mask)];
        __syncthreads();
        sum += s[31 - t];
#ifdef OTHER
        sum += halve(mask);
#endif
        __syncthreads();
    }
    out[t] = sum;
}

// This build takes the first arm, though it compiles nothing of it.
__global__ void hollow_arm(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
#ifndef OTHER
#ifdef TRACE_ALL
        out[t] = sum;
#endif
#else
        in[k + 32 + t] = sum;
#endif
        __syncthreads();
    }
    out[t] = sum;
}

#ifdef OTHER
#define LOAD(p) __ldg(p)
#else
#define LOAD(p) *(p)
#endif

// No reference binds to the other definition.
__global__ void bound_load(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = 2 * LOAD(in + k + t);
        __syncthreads();
        sum += s[31 - t];
        __syncthreads();
    }
    out[t] = sum;
}

#ifdef OTHER
__device__ void record(float *at, float value)
{
    *at = value;
}
#else
#define record(at, value)
#endif

// What is an empty macro here is a function there.
__global__ void defined_away(float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        s[t] = in[k + t];
        __syncthreads();
        sum += s[31 - t];
        record(in + k + 32 + t, sum);
        __syncthreads();
    }
    out[t] = sum;
}

// An edit above it must not change its result.
__global__ void numbered(float *out)
{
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
    compared<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    picked<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    divided<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    own_round<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    own_method<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    by_reference<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    by_alias<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    hollow_arm<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    bound_load<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    defined_away<<<1, 32>>>(numbers<float>(160), numbers<float>(32), 96);
    numbered<<<1, 32>>>(numbers<float>(32));
    return finish();
}

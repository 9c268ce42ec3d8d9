// Conditionals that cannot matter to a copy, and some that can. tests/scripts/parsing.py verifies the other build.
// RUN:
#include "harness.h"

#include <cuda_fp16.h>

__host__ __device__ inline unsigned short rounded(float value)
{
    unsigned bits;
    memcpy(&bits, &value, sizeof bits);
    return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

struct Narrow {
    unsigned short bits;

    Narrow() = default;
    __device__ Narrow(float value)
        :
#if defined(OTHER) || defined(__HIP_DEVICE_COMPILE__)
          bits(rounded(value))
#else
          bits(__half_as_ushort(__float2half(value)))
#endif
    {
    }

    __device__ operator float() const
    {
#ifdef OTHER
        return __uint_as_float(unsigned(bits) << 16);
#else
        return __half2float(*reinterpret_cast<const __half *>(&bits));
#endif
    }
};

__device__ float neighbour(float value)
{
#ifdef OTHER
    float result = __shfl_down_sync(~0u, value, 1);
#else
    const float result = __shfl_xor_sync(~0u, value, 1);
#endif
    return result;
}

__device__ float squared(float x)
{
    return x * x;
}

// Whatever the build, these helpers and arms only compute.
__global__ void computing(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        sum += neighbour(Narrow(s[31 - threadIdx.x]));
#ifdef OTHER
        sum += squared(s[0]) + __saturatef(sum);
#endif
        const float weight =
#ifdef OTHER
            2;
#else
            3;
#endif
        sum += weight;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

enum class Format { Float, Narrow };

// One text serves a built-in type and the class, whose name is also an enumerator's.
template <class T> __global__ void either_type(const T *__restrict__ in, float *out, int n)
{
    __shared__ T s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+2]]:9: remark: {{.*}} stages [async-tile]
        // CHECK-NOT: other-instantiation
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        sum += float(s[31 - threadIdx.x]);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__device__ void finish_row(float *out, float sum)
{
#ifdef OTHER
    if (sum > 0) {
#endif
        out[threadIdx.x] = sum;
#ifdef OTHER
    }
#endif
}

// These split statements, but not in the loop.
__global__ void ragged(const float *__restrict__ in, float *out, int n
#ifdef NEVER
                       , int *log
#endif
)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
#ifdef OTHER
    for (int i = 0; i < 2; i++) {
#else
    if (n) {
#endif
        out[32 + threadIdx.x] += sum;
    }
#ifdef OTHER
    if (threadIdx.x & 1)
#endif
        sum = -sum;
    finish_row(out, sum);
}

// The address differs by build.
__global__ void ragged_copy(const float *in, float *out)
{
    __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: left alone
    s[threadIdx.x] = in[threadIdx.x
#ifdef OTHER
                        ^ 1
#endif
    ];
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

__device__ float table[96];

__device__ float counted(float value)
{
    table[(threadIdx.x + 32) % 96] += 1;
    return value;
}

__device__ float traced(float value)
{
#ifdef OTHER
    value = counted(value);
#endif
    return value;
}

// In the other build, the helper writes the next tile's source.
__global__ void writing(float *out)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < 96; k += 32) {
        s[threadIdx.x] = table[k + threadIdx.x];
        __syncthreads();
        sum += traced(s[31 - threadIdx.x]);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The other build calls the lambda again, where nothing would wait for its copy.
// copylift: rung=element
__global__ void called_again(const float *in, float *out)
{
    __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:33: remark: left alone: {{.*}} [not-editable]
    auto load = [&](int from) { s[threadIdx.x] = in[from + threadIdx.x * 2]; };
    load(0);
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
#ifdef OTHER
    __syncthreads();
    load(1);
    __syncthreads();
    out[threadIdx.x] += s[31 - threadIdx.x];
#endif
}

int main()
{
    const float *in = numbers<float>(96);
    computing<<<1, 32>>>(in, numbers<float>(32), 96);
    either_type<<<1, 32>>>(in, numbers<float>(32), 96);
    either_type<<<1, 32>>>(reinterpret_cast<const Narrow *>(in), numbers<float>(32), 96);
    ragged<<<1, 32>>>(in, numbers<float>(64), 96);
    ragged_copy<<<1, 32>>>(in, numbers<float>(32));
    writing<<<1, 32>>>(numbers<float>(32));
    called_again<<<1, 32>>>(in, numbers<float>(32));
    return finish();
}

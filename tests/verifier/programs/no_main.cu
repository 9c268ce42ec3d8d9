// Kernels with no main. Each has one mistake with -DBROKEN, which only one kind of launch shows.
#include <cassert>
#include <cuda_fp16.h>

#ifdef BROKEN
constexpr bool broken = true;
#else
constexpr bool broken = false;
#endif

__global__ void after_four_iterations(const float *__restrict__ in, float *__restrict__ out, int n)
{
    __shared__ float s[128];
    float sum = 0;
    for (int k = 0; k < n; k += 128) {
        s[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        sum += s[127 - threadIdx.x];
        if (!broken || k != 384) __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void with_no_iteration(const float *__restrict__ in, float *__restrict__ out, int n)
{
    float sum = broken ? 0 * in[threadIdx.x] : 0;
    for (int k = 0; k < n; k += 128) {
        sum += in[k + threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void at_a_ragged_edge(const half *__restrict__ in, float *__restrict__ out, int n)
{
    float sum = 0;
    for (int k = threadIdx.x; k < (broken ? (n + 1) / 2 * 2 : n); k += 128) sum += __half2float(in[k]);
    out[threadIdx.x] = sum;
}

__global__ void when_misaligned(const float *__restrict__ in, float2 *__restrict__ out)
{
    out[threadIdx.x] = broken ? ((const float2 *)in)[threadIdx.x] : make_float2(in[2 * threadIdx.x], in[2 * threadIdx.x + 1]);
}

__global__ void when_aliased(const float *in, float *out)
{
    const float early = in[threadIdx.x];
    out[threadIdx.x] = 1;
    out[threadIdx.x] += broken ? early : in[threadIdx.x];
}

__global__ void in_another_block(float *__restrict__ out)
{
    out[threadIdx.x] = broken ? 128 : blockDim.x;
}

// The assertion ties two sizes, the table takes only small indices, and the rest of the shared memory is dynamic.
__global__ void behind_an_assertion(const int *__restrict__ index, float *__restrict__ out, int heads, int channels)
{
    __shared__ float table[8];
    extern __shared__ float line[];
    assert(heads * 64 == channels && heads > 0);
    if (threadIdx.x < 8) table[threadIdx.x] = threadIdx.x;
    __syncthreads();
    line[threadIdx.x] = table[index[threadIdx.x]];
    out[threadIdx.x] = line[threadIdx.x] + broken;
}

template <class T, int RANK> struct Accessor {
    T *data;
    int sizes[RANK], strides[RANK];
};
struct Batch {
    const float *const *rows;
    bool negates;
};
__constant__ float weights[4];

template <class T> __global__ void through_structs(Accessor<T, 2> out, Batch batch)
{
    assert(out.strides[0] == out.sizes[1] && out.strides[1] == 1);
    for (int row = 0; row < out.sizes[0]; row++)
        if (threadIdx.x < out.sizes[1])
            out.data[row * out.strides[0] + threadIdx.x] = batch.rows[row][threadIdx.x] * weights[broken ? 1 : 2];
}

// Host code would set these variables, and a spin lock must start open. Every thread stores `first` and reads it back.
__constant__ int rounds;
__device__ const float *bias;

__global__ void set_by_the_host(float *__restrict__ out, int *__restrict__ lock)
{
    __shared__ int first;
    first = rounds - 1;
    for (int i = first; i >= 0; i--)
        out[threadIdx.x] += bias[i] + (broken && i == 3);
    if (threadIdx.x == 0) {
        while (atomicCAS(lock, 0, 1) != 0) {
        }
        atomicExch(lock, 0);
    }
}

void launch(const float *in, float *out, const half *halves, const int *index, int n, int bytes)
{
    after_four_iterations<<<1, 128>>>(in, out, n);
    with_no_iteration<<<1, 128>>>(in, out, n);
    at_a_ragged_edge<<<1, 128>>>(halves, out, n);
    when_misaligned<<<1, 128>>>(in, (float2 *)out);
    when_aliased<<<1, 128>>>(in, out);
    in_another_block<<<1, 128>>>(out);
    behind_an_assertion<<<1, 64, bytes>>>(index, out, n / 64, n);
    set_by_the_host<<<1, 32>>>(out, nullptr);
    through_structs<double><<<1, 32>>>({}, {});
}

// A helper keeps its contract unless all of its callers are rewritten alike.
// RUN:
#include "harness.h"

__device__ void spread(float *to, const float *from)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    to[2 * threadIdx.x] = from[threadIdx.x];
}

static __device__ void reverse_into(float *to, const float *from)
{
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    to[31 - threadIdx.x] = from[threadIdx.x];
}

// Both calls must see one array, so it is not copied for the first.
__device__ float remembered(const float *from, bool refill)
{
    __shared__ float memory[33];
    if (refill)
        memory[threadIdx.x + 1] = from[threadIdx.x];
    __syncthreads();
    const float value = memory[32 - threadIdx.x];
    __syncthreads();
    return value;
}

// copylift: rung=element
__global__ void callers(const float *a, float *out)
{
    __shared__ float wide[64], turned[32], column[32];
    spread(wide, a);
    reverse_into(turned, a);
    auto pick = [&](int stride) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        column[threadIdx.x] = a[threadIdx.x * stride];
    };
    pick(2);
    __syncthreads();
    spread(out + 32, a);
    float sum = wide[62 - 2 * threadIdx.x] + turned[threadIdx.x] + column[31 - threadIdx.x];
    sum += remembered(a, true);
    const float unused[32] = {};
    out[threadIdx.x] = sum + remembered(unused, false);
}

template <class T> struct Scratch {
    __device__ operator T *()
    {
        extern __shared__ int words[];
        return reinterpret_cast<T *>(words);
    }
};

template <class T> __device__ T sum_tiles(const T *a, int trips)
{
    T *tile = Scratch<T>();
    T sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        tile[threadIdx.x] = a[k * blockDim.x + threadIdx.x];
        __syncthreads();
        sum += tile[blockDim.x - 1 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

template <class T> __global__ void dynamic_in_helper(const T *a, T *out, int trips)
{
    out[threadIdx.x] = sum_tiles(a, trips);
}

int main()
{
    callers<<<1, 32>>>(numbers<float>(64), numbers<float>(96));
    for (int threads : {8, 24})
        dynamic_in_helper<<<1, threads, threads * sizeof(double)>>>(numbers<double>(3 * threads), numbers<double>(threads), 3);
    // Too large for two stages, so it takes the original entry.
    dynamic_in_helper<<<1, 32, 40000>>>(numbers<double>(96), numbers<double>(32), 3);
    return finish();
}

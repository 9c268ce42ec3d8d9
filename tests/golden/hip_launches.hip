// Stages in dynamic shared memory behind HIP's own launch macro, and stages that only some targets have room for.
// RUN: --target gfx950,gfx942,gfx1250
#include "harness.h"

template <class T> __global__ void dynamic(const T *in, int trips, T *out)
{
    HIP_DYNAMIC_SHARED(T, line)
    __shared__ char before_it[3];
    if (threadIdx.x < 3)
        before_it[threadIdx.x] = 1;
    T sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        line[threadIdx.x] = in[k * blockDim.x + threadIdx.x];
        __syncthreads();
        sum += line[blockDim.x - 1 - threadIdx.x] + before_it[k];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Two stages take all that every AMD GPU has.
// copylift: stages=2
__global__ void large_dynamic(const float *in, int trips, float *out)
{
    extern __shared__ float rows[];
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-
        rows[8192 - 64 + threadIdx.x] = in[k * 64 + threadIdx.x];
        __syncthreads();
        sum += rows[8191 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// copylift: stages=2
__global__ void large(const float *in, int trips, float *out)
{
    __shared__ float tile[36][256];
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        for (int r = 0; r < 36; r++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tensor]
            tile[r][threadIdx.x] = in[(k * 36 + r) * 256 + threadIdx.x];
        __syncthreads();
        sum += tile[k][255 - threadIdx.x] + tile[35 - k][threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int threads : {64, 100}) {
        float *in = numbers<float>(3 * threads), *out = numbers<float>(threads);
        hipLaunchKernelGGL(HIP_KERNEL_NAME(dynamic<float>), dim3(1), dim3(threads), threads * sizeof(float), 0, in, 3, out);
        hipLaunchKernelGGL(dynamic<float>, 1, threads, sizeof(float) * threads, nullptr, in, 2, out);
    }
    large<<<1, 256>>>(numbers<float>(3 * 36 * 256), 3, numbers<float>(256));
    large_dynamic<<<1, 64, 32768>>>(numbers<float>(192), 3, numbers<float>(64));
    return finish();
}

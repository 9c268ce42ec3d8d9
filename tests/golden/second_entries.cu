// Launchers: stages beyond 48 KiB, cudaLaunchKernel, and a store that overlaps the next iteration.
// RUN: --all --target sm_90
#include "harness.h"

// Two stages need 64 KiB. The gather has no descriptor, so it is copied 16 bytes at a time.
__global__ void large_gather(const float *table, const int *rows, int trips, float *out)
{
    __shared__ float tile[32][256];
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        for (int r = 0; r < 32; r++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tile]
            tile[r][threadIdx.x] = table[rows[k * 32 + r] * 256 + threadIdx.x];
        __syncthreads();
        sum += tile[k][255 - threadIdx.x] + tile[31 - k][threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

template <class T> __global__ void large_tensor(const T *matrix, int pitch, int trips, T *out)
{
    __shared__ T tile[32][256];
    T sum = 0;
    for (int k = 0; k < trips; k++) {
        for (int r = 0; r < 32; r++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 2 stages [async-tensor]
            tile[r][threadIdx.x] = matrix[(k * 32 + r) * pitch + threadIdx.x];
        __syncthreads();
        sum += tile[k][255 - threadIdx.x] + tile[31 - k][threadIdx.x ^ 1];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void powers(float *__restrict__ out, int pitch, int planes)
{
    __shared__ float tile[4][32];
    float value = threadIdx.x + threadIdx.y;
    for (int plane = 0; plane < planes; plane++) {
        value = value * 0.5f + plane;
        tile[3 - threadIdx.y][31 - threadIdx.x] = value;
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
        out[(plane * 4 + threadIdx.y) * pitch + threadIdx.x] = tile[threadIdx.y][threadIdx.x];
        __syncthreads();
    }
}

int main()
{
    large_gather<<<1, 256>>>(numbers<float>(64 * 256), numbers<int>(3 * 32), 3, numbers<float>(256));
    for (int pitch : {260, 257}) {
        int trips = 3;
        float *matrix = numbers<float>(95 * pitch + 256), *out = numbers<float>(256);
        void *arguments[] = {&matrix, &pitch, &trips, &out};
        if (cudaLaunchKernel((void *)large_tensor<float>, dim3(1), dim3(256), arguments, 0, 0) != cudaSuccess)
            return 1;
        powers<<<1, dim3(32, 4)>>>(numbers<float>(11 * pitch + 32), pitch, 3);
    }
    return finish();
}

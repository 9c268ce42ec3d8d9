// Direct-to-LDS loads of elements as they stand, and what keeps a copy from them.
// RUN: --target gfx950,gfx942
#include "harness.h"

__global__ void gather(const float *table, const int *index, int count, float *out)
{
    __shared__ float line[200];
    // Masked lanes, a partial last wave, and a bound that only the run knows.
    for (int i = threadIdx.x; i < count; i += blockDim.x)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 4 bytes at a time [async-
        line[i] = table[index[i]];
    __syncthreads();
    out[threadIdx.x] = line[(count - 1) * threadIdx.x / blockDim.x];
}

// EXECUTES: filled direct_4
// copylift: rung=element
__global__ void filled(const float *in, int count, int shift, float *out)
{
    HIP_DYNAMIC_SHARED(float, pool)
    float *line = pool + shift;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    line[hipThreadIdx_x] = hipThreadIdx_x % 3 && (int)hipThreadIdx_x < count ? in[2 * hipThreadIdx_x] : -1.0f;
    __syncthreads();
    out[hipThreadIdx_x] = line[hipBlockDim_x - 1 - hipThreadIdx_x];
}

// EXECUTES: three_stages direct_4
__global__ void three_stages(const float *table, const int *index, int trips, int count, float *out)
{
    __shared__ float always[128], some[128];
    float sum = 0;
    // copylift: stages=3
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 3 stages [async-element]
        always[threadIdx.x] = table[threadIdx.x * threadIdx.x % 61 + k];
        // The second wave skips this load in some iterations, so it must not be counted.
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 3 stages [async-
        some[threadIdx.x] = (int)threadIdx.x < count - 20 * k ? table[index[threadIdx.x] + k] : 0.0f;
        __syncthreads();
        sum += always[127 - threadIdx.x] * some[threadIdx.x ^ 64];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void refused(const float *in, int pitch, int first, float *out)
{
    __shared__ float turned[16][16], shifted[256];
    // CHECK: :[[@LINE+1]]:5: remark: no direct-to-LDS load: the lanes of a wave do not store to consecutive slots [lanes-not-contiguous]
    turned[threadIdx.x][threadIdx.y] = in[threadIdx.y * pitch + threadIdx.x];
    const int rank = threadIdx.y * 16 + threadIdx.x;
    if (rank >= first)
        // CHECK: :[[@LINE+1]]:9: remark: no direct-to-LDS load: the slot of a wave's first lane may lie before the array
        shifted[rank - first] = in[rank];
    __syncthreads();
    out[rank] = turned[threadIdx.y][threadIdx.x] + shifted[rank % 8];
}

// The proof holds for one size of wave only.
// copylift: rung=tile
__global__ void by_warp_size(const float *in, float *out)
{
    __shared__ float rows[2][72];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    rows[threadIdx.x / warpSize % 2][threadIdx.x % warpSize] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = rows[1 - threadIdx.x / 64][threadIdx.x % 32];
}

__global__ void bare_barrier(const float *in, int trips, float *out)
{
    __shared__ float line[128];
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: left alone: {{.*}}s_barrier' may be a barrier that does not wait for LDS reads
        line[__builtin_amdgcn_workitem_id_x()] = __builtin_nontemporal_load(&in[k * 128 + threadIdx.x]);
        __syncthreads();
        out[threadIdx.x] += line[127 - threadIdx.x];
        __builtin_amdgcn_s_barrier();
    }
}

int main()
{
    for (int count : {1, 97, 200})
        gather<<<1, 96>>>(numbers<float>(64), numbers<int>(count), count, numbers<float>(96));
    hipLaunchKernelGGL(filled, dim3(1), dim3(100), 103 * sizeof(float), 0, numbers<float>(140), 70, 3, numbers<float>(100));
    for (int trips : {0, 1, 2, 7})
        three_stages<<<1, 128>>>(numbers<float>(71), numbers<int>(128), trips, 120, numbers<float>(128));
    refused<<<1, dim3(16, 16)>>>(numbers<float>(16 * 17), 17, 5, numbers<float>(256));
    by_warp_size<<<1, 128>>>(numbers<float>(128), numbers<float>(128));
    return finish();
}

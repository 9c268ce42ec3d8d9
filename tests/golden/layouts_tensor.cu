// Swizzles that the descriptor carries: each width, a plane of a batch, two users of one descriptor, and a store.
// RUN: --layout auto --all --target sm_90
#include "harness.h"

// EXECUTES: gram tensor_load_3d
__global__ void gram(const float *x, int plane, int rows, int n, float *out)
{
    // Both tiles come from x. Only `right` has conflicts, so `left` gets a descriptor of its own.
    // CHECK: :[[@LINE+1]]:36: remark: 'right' is now swizzled by 128 bytes
    __shared__ float left[32][32], right[32][32];
    const int tx = threadIdx.x, ty = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        left[ty][tx] = x[blockIdx.z * plane + (blockIdx.y * 32 + ty) * n + k + tx];
        right[ty][tx] = x[blockIdx.z * plane + (blockIdx.x * 32 + ty) * n + k + tx];
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += left[ty][i] * right[tx][i];
        __syncthreads();
    }
    out[(blockIdx.z * rows + blockIdx.y * 32 + ty) * rows + blockIdx.x * 32 + tx] = sum;
}

// EXECUTES: agree tensor_load_2d
__global__ void agree(const float *x, int n, float *out)
{
    // CHECK: :[[@LINE+2]]:22: remark: 'upper' is now swizzled by 64 bytes
    // CHECK: :[[@LINE+1]]:37: remark: 'lower' is now swizzled by 64 bytes
    __shared__ float upper[32][16], lower[32][16];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k += 16) {
        for (int i = t; i < 512; i += 32) {
            upper[i / 16][i % 16] = x[i / 16 * n + k + i % 16];
            lower[i / 16][i % 16] = x[(32 + i / 16) * n + k + i % 16];
        }
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += upper[t][i] * lower[31 - t][i];
        __syncthreads();
    }
    out[t] = sum;
}

// EXECUTES: narrow tensor_load_2d tensor_store_2d
__global__ void narrow(const float4 *__restrict__ in, int pitch, double *__restrict__ out)
{
    // CHECK: :[[@LINE+1]]:23: remark: 'before' is now swizzled by 32 bytes
    __shared__ float4 before[32][2];
    // CHECK: :[[@LINE+1]]:23: remark: 'after' is now swizzled by 128 bytes
    __shared__ double after[16][16];
    const int t = threadIdx.x;
    for (int i = t; i < 64; i += 32)
        before[i / 2][i % 2] = in[i / 2 * pitch + i % 2];
    __syncthreads();
    for (int i = 0; i < 8; i++) {
        const float4 quad = before[t][i % 2];
        after[t % 16][t / 16 * 8 + i] = quad.x * quad.y + quad.z * quad.w + i;
    }
    __syncthreads();
    for (int i = t; i < 256; i += 32)
        out[i / 16 * pitch + i % 16] = after[i / 16][i % 16];
}

int main()
{
    for (int offset : {0, 1}) {
        gram<<<dim3(2, 1, 2), dim3(32, 32)>>>(numbers<float>(2 * 64 * 64, offset), 64 * 64, 64, 64, numbers<float>(2 * 64 * 64));
        agree<<<1, 32>>>(numbers<float>(64 * 48, offset), 48, numbers<float>(32));
        narrow<<<1, 32>>>((float4 *)numbers<float>(4 * 32 * 18), 18, numbers<double>(16 * 18, offset));
    }
    return finish();
}

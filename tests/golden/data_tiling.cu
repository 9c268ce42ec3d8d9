// Packed operands: an odd pitch and ragged edges go by whole-tile bulk copies, and aligned matrices by descriptors.
// RUN: --experimental-data-tiling --target sm_90
#include "harness.h"

// EXECUTES: gemm bulk_load tensor_load_2d
__global__ void gemm(const float *a, const float *b, float *c, int m, int n, int k, int pitch)
{
    __shared__ float as[32][32], bs[32][32];
    const int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * 32 + ty, col = blockIdx.x * 32 + tx;
    float sum = 0;
    for (int at = 0; at < k; at += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages, packed where it is misaligned or ragged
        as[ty][tx] = row < m && at + tx < k ? a[row * pitch + at + tx] : 0.0f;
        bs[ty][tx] = at + ty < k && col < n ? b[(at + ty) * pitch + col] : 0.0f;
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += as[ty][i] * bs[i][tx];
        __syncthreads();
    }
    if (row < m && col < n)
        c[row * n + col] = sum;
}

// No guard, so a launch with no iterations must not read a tile. A batch index is an axis of its own.
// EXECUTES: batched bulk_load
__global__ void batched(const short *in, int plane, int pitch, int trips, int *out)
{
    __shared__ short tile[8][16];
    int sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
        tile[threadIdx.y][threadIdx.x] = in[blockIdx.y * plane + (k * 8 + threadIdx.y) * pitch + threadIdx.x];
        __syncthreads();
        sum += tile[7 - threadIdx.y][threadIdx.x ^ blockIdx.x];
        __syncthreads();
    }
    out[((blockIdx.y * gridDim.x + blockIdx.x) * 8 + threadIdx.y) * 16 + threadIdx.x] = sum;
}

// Packing would read tiles that these never do.
__global__ void partial(const float *in, int pitch, int blocks, float *out)
{
    __shared__ float tile[32][32];
    if ((int)blockIdx.y >= blocks)
        return;
    float sum = 0;
    for (int k = 0; k < pitch - 32; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not packed: some blocks or iterations may not load their tile
        tile[threadIdx.y][threadIdx.x] = in[(blockIdx.y * 32 + threadIdx.y) * pitch + k + threadIdx.x];
        __syncthreads();
        sum += tile[31 - threadIdx.y][threadIdx.x];
        __syncthreads();
    }
    out[(blockIdx.x * 32 + threadIdx.y) * 32 + threadIdx.x] = sum;
}

// To the unsigned test a negative start is past the end, so the loop then makes no iteration.
// EXECUTES: from_start bulk_load
__global__ void from_start(const float *in, int pitch, int start, unsigned end, float *out)
{
    __shared__ float tile[8][16];
    float sum = 0;
    for (int k = start; k < end; k += 16) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
        tile[threadIdx.y][threadIdx.x] = in[threadIdx.y * pitch + k + threadIdx.x];
        __syncthreads();
        sum += tile[7 - threadIdx.y][threadIdx.x ^ blockIdx.x];
        __syncthreads();
    }
    out[(blockIdx.x * 8 + threadIdx.y) * 16 + threadIdx.x] = sum;
}

// Each thread bumps a pointer of its own. Only one instantiation's tile is large enough for a descriptor to pay.
// EXECUTES: cursors<16> bulk_load
// EXECUTES: cursors<32> bulk_load tensor_load_2d
template <int Side> __global__ void cursors(const float *in, int pitch, int n, float *out)
{
    __shared__ float tile[Side][Side];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const float *next = in + ty * pitch + tx;
    float sum = 0;
    for (int k = 0; k < n; k += Side, next += Side) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} packed where
        tile[ty][tx] = k + tx < n ? *next : 0.0f;
        __syncthreads();
        sum += tile[Side - 1 - ty][tx ^ blockIdx.x];
        __syncthreads();
    }
    out[(blockIdx.x * Side + ty) * Side + tx] = sum;
}

int main()
{
    for (int pitch : {1001, 72})
        gemm<<<dim3(2, 2), dim3(32, 32)>>>(numbers<float>(40 * pitch + 70), numbers<float>(69 * pitch + 37),
                                           numbers<float>(41 * 37), 41, 37, 70, pitch);
    batched<<<dim3(2, 3), dim3(16, 8)>>>(numbers<short>(2 * 500 + 23 * 19 + 16), 500, 19, 3, numbers<int>(768));
    batched<<<dim3(2, 3), dim3(16, 8)>>>(numbers<short>(1), 500, 19, 0, numbers<int>(768));
    partial<<<dim3(1, 3), dim3(32, 32)>>>(numbers<float>(32 * 65), 65, 1, numbers<float>(1024));
    for (int start : {16, -16})
        from_start<<<2, dim3(16, 8)>>>(numbers<float>(7 * 37 + 32), 37, start, 32, numbers<float>(256));
    cursors<16><<<2, dim3(16, 16)>>>(numbers<float>(15 * 71 + 70), 71, 70, numbers<float>(512));
    for (int pitch : {71, 72})
        cursors<32><<<2, dim3(32, 32)>>>(numbers<float>(31 * pitch + 68), pitch, 68, numbers<float>(2048));
    return finish();
}

// What keeps a rewrite's registers down: loops that stay rolled, copies in batches, and a bound for large blocks.
// RUN:
#include "harness.h"

// Only the first loop gets a pragma: the second has its own, and the third also reads.
__global__ void halos(const float *in, float *out, int planes)
{
    __shared__ float first[70], second[70], third[70];
    float sum = 0;
    for (int z = 0; z < planes; z++) {
        for (int i = threadIdx.x; i < 70; i += 64)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-element]
            first[i] = in[z * 210 + 3 * i];
#pragma unroll 2
        for (int i = threadIdx.x; i < 70; i += 64)
            second[i] = in[z * 210 + 3 * i + 1];
        for (int i = threadIdx.x; i < 70; i += 64) {
            third[i] = in[z * 210 + 3 * i + 2];
            sum += in[i];
        }
        __syncthreads();
        sum += first[threadIdx.x + 6] + second[threadIdx.x + 3] * third[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Rounds of 32 runs: four of doubles, then two of shorts and two and a half of guarded floats.
// copylift: stages=2
__global__ void batches(const double *a, const short *b, const float *c, float *out, int pitch, int width)
{
    __shared__ double wide[16][16];
    __shared__ short narrow[32][16];
    __shared__ float guarded[20][16];
    const int row = threadIdx.x / 16, column = threadIdx.x % 16;
    float sum = 0;
    for (int k = 0; k < 48; k += 16) {
        for (int r = 0; r < 16; r += 2)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
            wide[r + row][column] = a[(r + row) * pitch + k + column];
        for (int r = 0; r < 32; r += 2)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
            narrow[r + row][column] = b[(r + row) * pitch + k + column];
        for (int r = 0; r < 20; r += 2)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
            guarded[r + row][column] = k + column < width ? c[(r + row) * pitch + k + column] : 1.0f;
        __syncthreads();
        for (int i = 0; i < 16; i++)
            sum += wide[column][i] + narrow[threadIdx.x][i] * guarded[threadIdx.x % 20][i];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// A block of 1024 threads allows each only 64 registers.
__global__ void accumulates_widely(const float *in, float *out, int length)
{
    __shared__ float line[1024];
    float sums[8] = {};
    for (int k = 0; k < length; k += 1024) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
        line[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        for (int i = 0; i < 8; i++)
            sums[i] += line[threadIdx.x ^ i];
        __syncthreads();
    }
    for (int i = 0; i < 8; i++)
        out[threadIdx.x * 8 + i] = sums[i];
}

int main()
{
    halos<<<1, 64>>>(numbers<float>(840), numbers<float>(64), 4);
    for (int pitch : {48, 49, 50})
        batches<<<1, 32>>>(numbers<double>(16 * pitch), numbers<short>(32 * pitch), numbers<float>(20 * pitch),
                           numbers<float>(32), pitch, 91 - pitch);
    accumulates_widely<<<1, 1024>>>(numbers<float>(2048), numbers<float>(8192), 2048);
    accumulates_widely<<<1, 32>>>(numbers<float>(2048), numbers<float>(4096), 2048);
    return finish();
}

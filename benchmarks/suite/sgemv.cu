// y = A * x for a row-major matrix. Few blocks and little work a tile: bound by latency.
#include "support.h"

constexpr int ROWS = 32, COLS = 64, THREADS = 256, PARTS = THREADS / ROWS;

__global__ void sgemv(const float *A, const float *x, float *y, int N)
{
    __shared__ float As[ROWS][COLS], xs[COLS], partial[ROWS][PARTS];
    const int tid = threadIdx.x, row = tid / PARTS, part = tid % PARTS;
    float sum = 0;
    for (int j0 = 0; j0 < N; j0 += COLS) {
        for (int i = tid; i < ROWS * COLS; i += THREADS)
            As[i / COLS][i % COLS] = A[(blockIdx.x * ROWS + i / COLS) * N + j0 + i % COLS];
        if (tid < COLS)
            xs[tid] = x[j0 + tid];
        __syncthreads();
        for (int j = 0; j < COLS / PARTS; j++)
            sum += As[row][j * PARTS + part] * xs[j * PARTS + part];
        __syncthreads();
    }
    partial[row][part] = sum;
    __syncthreads();
    if (tid < ROWS) {
        float total = 0;
        for (int i = 0; i < PARTS; i++)
            total += partial[tid][i];
        y[blockIdx.x * ROWS + tid] = total;
    }
}

int main()
{
    const int M = SIZE(8192, 64), N = SIZE(8192, 320);
    float *A = device_numbers<float>(M * N, 1), *x = device_numbers<float>(N, 2), *y = device_numbers<float>(M, 3);
    sgemv<<<M / ROWS, THREADS>>>(A, x, y, N);
    return print_checksum(y, M);
}

// Rows of halves, gathered through an index array. A half is too small to copy alone; a run of eight is not.
#include "support.h"
#include <cuda_fp16.h>

constexpr int DIM = 32, ROWS = 4;

__global__ void pool(const __half *table, const int *tokens, int length, float *pooled)
{
    __shared__ __half rows[ROWS][DIM];
    const int d = threadIdx.x, slot = threadIdx.y;
    tokens += blockIdx.x * length;
    float sum = 0;
    for (int first = 0; first < length; first += ROWS) {
        const int token = tokens[first + slot];
        rows[slot][d] = table[token * DIM + d];
        __syncthreads();
        sum += __half2float(rows[slot][d]) * __half2float(rows[ROWS - 1 - slot][DIM - 1 - d]);
        __syncthreads();
    }
    pooled[(blockIdx.x * ROWS + slot) * DIM + d] = sum;
}

int main()
{
    const int bags = 3, length = 24, vocabulary = 16;
    const __half *table = device_numbers<__half>(vocabulary * DIM, 1);
    const int *tokens = device_numbers<int>(bags * length, 2);
    float *pooled = device_numbers<float>(bags * ROWS * DIM, 3);
    pool<<<bags, dim3(DIM, ROWS)>>>(table, tokens, length, pooled);
    return print_checksum(pooled, bags * ROWS * DIM);
}

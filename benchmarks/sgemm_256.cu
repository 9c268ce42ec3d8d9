// A 256x256x256 tiled matrix product, for timing `copylift verify`.
#include "../examples/support.h"

constexpr int size = 256, tile = 32;

__global__ void sgemm(const float *A, const float *B, float *C, int n)
{
    __shared__ float As[tile][tile], Bs[tile][tile];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int row = blockIdx.y * tile + ty, col = blockIdx.x * tile + tx;
    float sum = 0;
    for (int k = 0; k < n; k += tile) {
        As[ty][tx] = A[row * n + k + tx];
        Bs[ty][tx] = B[(k + ty) * n + col];
        __syncthreads();
        for (int i = 0; i < tile; i++)
            sum += As[ty][i] * Bs[i][tx];
        __syncthreads();
    }
    C[row * n + col] = sum;
}

int main()
{
    float *A = device_numbers<float>(size * size, 1), *B = device_numbers<float>(size * size, 2);
    float *C = device_numbers<float>(size * size, 3);
    sgemm<<<dim3(size / tile, size / tile), dim3(tile, tile)>>>(A, B, C, size);
    return print_checksum(C, size * size);
}

// A matrix product with no shared memory. The comment asks for tiles, as --promote would.
#include "support.h"

// copylift: promote
__global__ void sgemm(const float *A, const float *B, float *C, int M, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < M && col < N) {
        float sum = 0.0f;
        for (int k = 0; k < K; k++)
            sum += A[row * K + k] * B[k * N + col];
        C[row * N + col] = sum;
    }
}

int main()
{
    const int M = 24, N = 28, K = 68;
    float *C = device_numbers<float>(M * N, 3);
    const dim3 block(16, 16), grid((N + 15) / 16, (M + 15) / 16);
    sgemm<<<grid, block>>>(device_numbers<float>(M * K, 1), device_numbers<float>(K * N, 2), C, M, N, K);
    return print_checksum(C, M * N);
}

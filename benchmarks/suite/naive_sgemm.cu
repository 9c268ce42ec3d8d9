// C = A * B with no shared memory, as it is first written.
#include "support.h"

// copylift: promote
__global__ void sgemm(const float *A, const float *B, float *C, int M, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < M && col < N) {
        float sum = 0;
        for (int k = 0; k < K; k++)
            sum += A[row * K + k] * B[k * N + col];
        C[row * N + col] = sum;
    }
}

int main()
{
    const int M = SIZE(2048, 32), N = SIZE(2048, 64), K = SIZE(2048, 160);
    float *A = device_numbers<float>(M * K, 1), *B = device_numbers<float>(K * N, 2), *C = device_numbers<float>(M * N, 3);
    sgemm<<<dim3(N / 32, M / 32), dim3(32, 32)>>>(A, B, C, M, N, K);
    return print_checksum(C, M * N);
}

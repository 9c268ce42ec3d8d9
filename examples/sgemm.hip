// The tiled matrix product in HIP. gfx942 and gfx950 get direct-to-LDS loads, and gfx1250 its Tensor Data Mover.
#include "support.h"

constexpr int TILE = 32, ROWS = 8; // each thread makes TILE / ROWS results

__global__ __launch_bounds__(TILE * ROWS) void sgemm(const float *A, const float *B, float *C, int M, int N, int K)
{
    __shared__ float As[TILE][TILE], Bs[TILE][TILE];
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int top = blockIdx.y * TILE, col = blockIdx.x * TILE + tx;
    float sums[TILE / ROWS] = {};
    for (int k = 0; k < K; k += TILE) {
        for (int r = ty; r < TILE; r += ROWS) {
            As[r][tx] = top + r < M && k + tx < K ? A[(top + r) * K + k + tx] : 0.0f;
            Bs[r][tx] = k + r < K && col < N ? B[(k + r) * N + col] : 0.0f;
        }
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            for (int j = 0; j < TILE / ROWS; j++)
                sums[j] += As[ty + j * ROWS][i] * Bs[i][tx];
        __syncthreads();
    }
    for (int j = 0; j < TILE / ROWS; j++)
        if (top + ty + j * ROWS < M && col < N)
            C[(top + ty + j * ROWS) * N + col] = sums[j];
}

static int multiply(int M, int N, int K)
{
    float *A = device_numbers<float>(M * K, 1), *B = device_numbers<float>(K * N, 2);
    float *C = device_numbers<float>(M * N, 3);
    const dim3 grid((N + TILE - 1) / TILE, (M + TILE - 1) / TILE);
    hipLaunchKernelGGL(sgemm, grid, dim3(TILE, ROWS), 0, 0, A, B, C, M, N, K);
    return print_checksum(C, M * N);
}

int main()
{
    return multiply(32, 32, 160) || multiply(19, 41, 53);
}

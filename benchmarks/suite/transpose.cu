// A transpose through an unpadded tile. One tile a block, and every column read conflicts.
#include "support.h"

constexpr int T = 32, ROWS = 8;

__global__ void transpose(const float *in, float *out, int n)
{
    __shared__ float tile[T][T];
    const int tx = threadIdx.x, ty = threadIdx.y;
    for (int r = 0; r < T; r += ROWS)
        tile[ty + r][tx] = in[(blockIdx.y * T + ty + r) * n + blockIdx.x * T + tx];
    __syncthreads();
    for (int r = 0; r < T; r += ROWS)
        out[(blockIdx.x * T + ty + r) * n + blockIdx.y * T + tx] = tile[tx][ty + r];
}

int main()
{
    const int n = SIZE(8192, 64);
    float *in = device_numbers<float>(n * n, 1), *out = device_numbers<float>(n * n, 2);
    transpose<<<dim3(n / T, n / T), dim3(T, ROWS)>>>(in, out, n);
    return print_checksum(out, n * n);
}

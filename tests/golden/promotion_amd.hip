// RUN: --promote --target gfx950,gfx1250
// EXECUTES: product tensor_load_2d direct_16
// EXECUTES: weigh direct_16
#include "harness.h"

__global__ void product(const float *A, const float *B, float *C, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0.0f;
    for (int k = 0; k < K; k++)
        sum += A[row * K + k] * B[col * K + k];
    C[row * N + col] = sum;
}

__global__ void weigh(const float4 *bodies, float *out, int n)
{
    float sum = 0;
    for (int j = 0; j < n; j++) {
        const float4 body = bodies[j];
        sum += body.w * (body.x - threadIdx.x);
    }
    out[threadIdx.x] = sum;
}

int main()
{
    product<<<2, dim3(16, 16)>>>(numbers<float>(16 * 100), numbers<float>(32 * 100), numbers<float>(16 * 32), 32, 100);
    weigh<<<1, 128>>>(reinterpret_cast<float4 *>(numbers<float>(4 * 300)), numbers<float>(128), 300);
    return finish();
}

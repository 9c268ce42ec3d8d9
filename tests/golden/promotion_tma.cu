// RUN: --promote --target sm_90
// EXECUTES: product tensor_load_2d
// EXECUTES: weigh bulk_load
#include "harness.h"

// The strips are long enough for TMA, which also swizzles the tile that threads read by columns.
// CHECK: remark: the copy to 'A_tile' is now asynchronous: tensor rung
// CHECK: remark: the copy to 'B_tile' is now asynchronous: tensor rung
__global__ void product(const float *A, const float *B, float *C, int M, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < M && col < N) {
        float sum = 0.0f;
        for (int k = 0; k < K; k++)
            sum += A[row * K + k] * B[col * K + k];
        C[row * N + col] = sum;
    }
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
    product<<<dim3(2, 2), dim3(16, 16)>>>(numbers<float>(18 * 100), numbers<float>(20 * 100), numbers<float>(18 * 20), 18, 20, 100);
    product<<<1, dim3(16, 16)>>>(numbers<float>(5 * 65), numbers<float>(7 * 65), numbers<float>(5 * 7), 5, 7, 65);
    weigh<<<1, 128>>>(reinterpret_cast<float4 *>(numbers<float>(4 * 300)), numbers<float>(128), 300);
    return finish();
}

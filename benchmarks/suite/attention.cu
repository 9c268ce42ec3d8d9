// Attention with a running softmax: a query a thread, against tiles of keys and values.
#include "support.h"

constexpr int D = 32, KEYS = 16, THREADS = 128;

__global__ void attend(const float *Q, const float *K, const float *V, float *out, int length)
{
    __shared__ float Ks[KEYS][D], Vs[KEYS][D];
    const int head = blockIdx.y * length, query = head + blockIdx.x * THREADS + threadIdx.x;
    float q[D], acc[D] = {}, most = -3e38f, total = 0;
    for (int d = 0; d < D; d++)
        q[d] = Q[query * D + d] / 256;
    for (int j0 = 0; j0 < length; j0 += KEYS) {
        for (int i = threadIdx.x; i < KEYS * D; i += THREADS) {
            Ks[i / D][i % D] = K[(head + j0) * D + i];
            Vs[i / D][i % D] = V[(head + j0) * D + i];
        }
        __syncthreads();
#pragma unroll 1
        for (int j = 0; j < KEYS; j++) {
            float score = 0;
            for (int d = 0; d < D; d++)
                score += q[d] * Ks[j][d];
            const float higher = score > most ? score : most;
            const float fade = __expf(most - higher), weight = __expf(score - higher);
            most = higher;
            total = total * fade + weight;
            for (int d = 0; d < D; d++)
                acc[d] = acc[d] * fade + weight * Vs[j][d];
        }
        __syncthreads();
    }
    for (int d = 0; d < D; d++)
        out[query * D + d] = acc[d] / total;
}

int main()
{
    const int heads = SIZE(32, 1), length = SIZE(4096, 128), count = heads * length * D;
    float *Q = device_numbers<float>(count, 1), *K = device_numbers<float>(count, 2);
    float *V = device_numbers<float>(count, 3), *out = device_numbers<float>(count, 4);
    attend<<<dim3(length / THREADS, heads), THREADS>>>(Q, K, V, out, length);
    return print_checksum(out, count);
}

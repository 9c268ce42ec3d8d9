// A template with flat tiles, block-stride copy loops and bumped pointers. One text serves both instantiations.
#include "support.h"

template <int BM, int BN, int BK, int TM>
__global__ void sgemm_columns(const float *A, const float *B, float *C, int N, int K)
{
    __shared__ float As[BM * BK];
    __shared__ float Bs[BK * BN];
    const int first_row = threadIdx.x / BN * TM, col = threadIdx.x % BN;
    A += blockIdx.y * BM * K;
    B += blockIdx.x * BN;
    C += blockIdx.y * BM * N + blockIdx.x * BN;

    float sums[TM] = {};
    for (int done = 0; done < K; done += BK) {
        for (int i = threadIdx.x; i < BM * BK; i += blockDim.x)
            As[i] = A[i / BK * K + i % BK];
        for (int i = threadIdx.x; i < BK * BN; i += blockDim.x)
            Bs[i] = B[i / BN * N + i % BN];
        A += BK;
        B += BK * N;
        __syncthreads();

        for (int k = 0; k < BK; k++)
            for (int m = 0; m < TM; m++)
                sums[m] += As[(first_row + m) * BK + k] * Bs[k * BN + col];
        __syncthreads();
    }
    for (int m = 0; m < TM; m++)
        C[(first_row + m) * N + col] = sums[m];
}

int main()
{
    const int M = 64, N = 64, K = 48;
    float *A = device_numbers<float>(M * K, 1), *B = device_numbers<float>(K * N, 2);
    float *C = device_numbers<float>(M * N, 3);
    sgemm_columns<64, 64, 8, 16><<<dim3(N / 64, M / 64), 256>>>(A, B, C, N, K);
    sgemm_columns<32, 32, 16, 8><<<dim3(N / 32, M / 32), 128>>>(A, B, C, N, K);
    return print_checksum(C, M * N);
}

// sgemv.cu with two stages of a cuda::pipeline.
#include "../support.h"

#include <cuda/pipeline>

constexpr int ROWS = 32, COLS = 64, THREADS = 256, PARTS = THREADS / ROWS;

__global__ void sgemv(const float *A, const float *x, float *y, int N)
{
    __shared__ __align__(16) float As[2][ROWS][COLS], xs[2][COLS], partial[ROWS][PARTS];
    const int tid = threadIdx.x, row = tid / PARTS, part = tid % PARTS;
    float sum = 0;
    auto pipe = cuda::make_pipeline();
    auto fetch = [&](int j0, int s) {
        pipe.producer_acquire();
        for (int pass = 0; pass < ROWS * COLS / 4 / THREADS; pass++) {
            const unsigned i = 4 * (pass * THREADS + threadIdx.x), r = i / COLS, c = i % COLS;
            cuda::memcpy_async(&As[s][r][c], &A[(blockIdx.x * ROWS + r) * N + j0 + c],
                               cuda::aligned_size_t<16>(16), pipe);
        }
        if (tid < COLS / 4)
            cuda::memcpy_async(&xs[s][4 * tid], &x[j0 + 4 * tid], cuda::aligned_size_t<16>(16), pipe);
        pipe.producer_commit();
    };
    if (N > 0)
        fetch(0, 0);
    for (int j0 = 0, s = 0; j0 < N; j0 += COLS, s ^= 1) {
        cuda::pipeline_consumer_wait_prior<0>(pipe);
        __syncthreads();
        if (j0 + COLS < N)
            fetch(j0 + COLS, s ^ 1);
        for (int j = 0; j < COLS / PARTS; j++)
            sum += As[s][row][j * PARTS + part] * xs[s][j * PARTS + part];
    }
    partial[row][part] = sum;
    __syncthreads();
    if (tid < ROWS) {
        float total = 0;
        for (int i = 0; i < PARTS; i++)
            total += partial[tid][i];
        y[blockIdx.x * ROWS + tid] = total;
    }
}

int main()
{
    const int M = SIZE(8192, 64), N = SIZE(8192, 320);
    float *A = device_numbers<float>(M * N, 1), *x = device_numbers<float>(N, 2), *y = device_numbers<float>(M, 3);
    sgemv<<<M / ROWS, THREADS>>>(A, x, y, N);
    return print_checksum(y, M);
}

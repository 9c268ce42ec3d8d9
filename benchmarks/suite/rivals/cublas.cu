// The ceiling: cuBLAS on the suite's products. It prints a name and the median microseconds on each line.
#include "../support.h"

#include <algorithm>
#include <cublas_v2.h>

template <class Call> static bool measure(const char *name, Call call)
{
    constexpr int warm_ups = 10, repeats = 21;
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    std::vector<float> times;
    for (int i = -warm_ups; i < repeats; i++) {
        float milliseconds = 0;
        cudaEventRecord(start);
        if (call() != CUBLAS_STATUS_SUCCESS || cudaEventRecord(stop) || cudaEventSynchronize(stop) ||
            cudaEventElapsedTime(&milliseconds, start, stop))
            return false;
        if (i >= 0)
            times.push_back(1000 * milliseconds);
    }
    std::sort(times.begin(), times.end());
    return std::printf("%s %.2f\n", name, times[repeats / 2]) > 0;
}

int main()
{
    cublasHandle_t blas;
    if (cublasCreate(&blas) != CUBLAS_STATUS_SUCCESS) {
        std::fputs("cuBLAS found no GPU\n", stderr);
        return 1;
    }
    const float one = 1, zero = 0;
    const Product<> p;
    const Product<half> h;
    const int n = SIZE(8192, 64);
    float *A = device_numbers<float>(n * n, 1), *x = device_numbers<float>(n, 2), *y = device_numbers<float>(n, 3);
    // cuBLAS is column-major, so the operands trade places.
    const auto sgemm = [&] {
        return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, p.N, p.M, p.K, &one, p.B, p.N, p.A, p.K, &zero, p.C, p.N);
    };
    const auto hgemm = [&] {
        return cublasGemmEx(blas, CUBLAS_OP_N, CUBLAS_OP_N, h.N, h.M, h.K, &one, h.B, CUDA_R_16F, h.N, h.A, CUDA_R_16F,
                            h.K, &zero, h.C, CUDA_R_32F, h.N, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
    };
    const auto sgemv = [&] { return cublasSgemv(blas, CUBLAS_OP_T, n, n, &one, A, n, x, 1, &zero, y, 1); };
    return !(measure("sgemm", sgemm) && measure("hgemm", hgemm) && measure("sgemv", sgemv));
}

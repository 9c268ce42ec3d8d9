// RUN: --block 128

// CHECK: :[[@LINE+3]]:17: remark: 'filter' may gain from a shared tile: up to 128 threads read each element of 'w' [not-promoted]
// CHECK: hint: pass --promote
// CHECK-NOT: remark
__global__ void filter(const float *w, const float *x, float *out, int taps)
{
    float sum = 0;
    for (int k = 0; k < taps; k++)
        sum += w[k] * x[threadIdx.x + k];
    out[threadIdx.x] = sum;
}

__global__ void matrix_vector(const float *A, const float *x, float *out, int n)
{
    float sum = 0;
    for (int k = 0; k < n; k++)
        sum += A[k * n + threadIdx.x] * x[k];
    out[threadIdx.x] = sum;
}

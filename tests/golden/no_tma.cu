// Tiles that TMA must leave to the threads.
// RUN: --target sm_90
#include "harness.h"

// The rows are not 128 bytes apart, and several are in flight at once.
__global__ void chosen_row(const float *in, float *out, int n)
{
    __shared__ float s[4][36];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} chosen at run time [not-a-tensor]
        s[k][threadIdx.x] = in[k * 32 + threadIdx.x];
        sum += k;
    }
    __syncthreads();
    out[threadIdx.x] = s[n - 1][31 - threadIdx.x] + sum;
}

struct Matrix {
    const float *data;
    int pitch;
};

struct Sized : Matrix {
    int tiles;
};

// The launch has no name for a base class of its argument.
__global__ void sliced(Sized sized, float *out)
{
    __shared__ float s[4][8];
    const Matrix matrix = sized;
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < sized.tiles; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        s[t / 8][t % 8] = matrix.data[t / 8 * matrix.pitch + k * 8 + t % 8];
        __syncthreads();
        sum += s[t % 4][t / 4];
        __syncthreads();
    }
    out[t] = sum;
}

int main()
{
    chosen_row<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 3);
    sliced<<<1, 32>>>(Sized{{numbers<float>(120), 32}, 3}, numbers<float>(32));
    return finish();
}

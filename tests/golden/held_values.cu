// Values that wait in registers become asynchronous copies: in double buffers, and where the compute also uses them.
// RUN: --layout keep
// EXECUTES: through_arrays async_4
#include "harness.h"

constexpr int LOADS = 2;

static __global__ void through_arrays(const float *in, float *out, int n)
{
    __shared__ float s[2][LOADS][32];
    const int t = threadIdx.x;
    for (int i = 0; i < LOADS; i++)
        s[0][i][t] = 1;
    __syncthreads();
    float sum = 0, next[LOADS];
    int buffer = 0;
    for (int k = 0; k < n; k += 32 * LOADS) {
        if (k + 7 < n)
            for (int i = 0; i < LOADS; i++)
                next[i] = k + 32 * i + t < n ? in[k + 32 * i + t] : 0.0f;
        sum = 2 * sum + s[buffer][0][31 - t] * s[buffer][1][t ^ 1];
        if (k + 7 < n)
            for (int j = 0; j < LOADS; j++)
                // CHECK: :[[@LINE+1]]:17: remark: {{.*}} 2 stages [async-element]
                s[1 - buffer][j][t] = next[j];
        __syncthreads();
        buffer = 1 - buffer;
    }
    out[t] = sum;
}

static __global__ void through_variable(const int *in, int *out, int n)
{
    __shared__ int s[2][32];
    s[0][threadIdx.x] = 3;
    __syncthreads();
    int sum = 0;
    for (int k = 1; k < n; k++) {
        const int next = in[k * 32 + threadIdx.x];
        sum = 2 * sum + s[(k - 1) & 1][31 - threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-element]
        s[k & 1][threadIdx.x] = next;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The compute still reads the thread's own slot of the buffer that is about to be filled.
static __global__ void slot_in_use(const int *in, int *out, int n)
{
    __shared__ int s[2][32];
    s[0][threadIdx.x] = s[1][threadIdx.x] = 3;
    __syncthreads();
    int sum = 0;
    for (int k = 1; k < n; k++) {
        const int next = in[k * 32 + threadIdx.x];
        sum = 2 * sum + s[(k - 1) & 1][31 - threadIdx.x] - s[k & 1][threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: left alone: {{.*}} [prefetched-by-hand]
        s[k & 1][threadIdx.x] = next;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void read_back(const int *a, const int *b, int *out, int n)
{
    __shared__ int as[32], bs[32];
    int sum = 0, own = -1;
    for (int k = 0; k < n; k++) {
        const int slot = 31 - threadIdx.x;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
        as[slot] = own = a[k * 32 + threadIdx.x];
        const int other = b[k * 32 + threadIdx.x];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-element]
        bs[threadIdx.x] = other;
        __syncthreads();
        sum = 2 * sum + (as[threadIdx.x] < own) + bs[threadIdx.x ^ 1] * other;
        __syncthreads();
    }
    out[threadIdx.x] = sum + own;
}

// The next address needs the value, which a prefetch by DMA would not have.
static __global__ void chases(const int *in, int *out, int n)
{
    __shared__ int s[32];
    int sum = 0, own = 0, at = threadIdx.x;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = own = in[at];
        __syncthreads();
        sum = 2 * sum + s[31 - threadIdx.x];
        at = own;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Only a block that loses no thread can hand its 2-byte elements to others.
static __global__ void early_return(const short *in, int *out, int width, int rows)
{
    __shared__ short s[64];
    const int x = blockIdx.x * 64 + threadIdx.x;
    if (x >= width)
        return;
    int sum = 0;
    for (int row = 0; row < rows; row++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        s[threadIdx.x] = in[row * 256 + x];
        __syncthreads();
        sum = 2 * sum + s[threadIdx.x / 2];
        __syncthreads();
    }
    out[x] = sum;
}

int main()
{
    for (int n : {0, 70, 300})
        through_arrays<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
    for (int n : {0, 6}) {
        through_variable<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32), n);
        slot_in_use<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32), n);
        read_back<<<1, 32>>>(numbers<int>(32 * n), numbers<int>(32 * n), numbers<int>(32), n);
        chases<<<1, 32>>>(numbers<int>(64), numbers<int>(32), n);
    }
    for (int width : {3, 128, 191})
        early_return<<<(width + 63) / 64, 64>>>(numbers<short>(768 + width), numbers<int>(width), width, 4);
    return finish();
}

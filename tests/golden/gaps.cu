// An unsigned guard can hold, fail and hold again inside a few elements: when its bound is a small negative number.
// RUN: --target sm_90
#include "harness.h"

__global__ void window(const float *__restrict__ in, int first, int length, float *__restrict__ out)
{
    __shared__ float s[8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < 4; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
        s[y][x] = unsigned(x - first) < unsigned(length) ? in[k * 256 + y * 32 + x] : 0.0f;
        __syncthreads();
        sum += s[7 - y][31 - x];
        __syncthreads();
    }
    out[y * 32 + x] = sum;
}

__global__ void bytes(const char *__restrict__ in, unsigned first, unsigned length, char *__restrict__ out)
{
    __shared__ char s[256];
    float sum = 0;
    for (int k = 0; k < 4; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
        s[threadIdx.x] = first + threadIdx.x < length ? in[k * 256 + threadIdx.x] : 0;
        __syncthreads();
        sum += s[255 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Its chunks start on multiples of 4, so none holds a wrap.
// copylift: rung=tensor
__global__ void aligned(const float *__restrict__ in, unsigned skipped, unsigned length, float *__restrict__ out)
{
    __shared__ float s[256];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-
    s[threadIdx.x] = threadIdx.x - 4 * skipped < length ? in[threadIdx.x] : 0.0f;
    __syncthreads();
    out[threadIdx.x] = s[255 - threadIdx.x];
}

// The comparisons are signed, of values that wrapped before they were widened.
__global__ void from_column(const float *__restrict__ in, unsigned first, long least, float *__restrict__ out)
{
    __shared__ float s[256];
    float sum = 0;
    for (int k = 0; k < 4; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
        s[threadIdx.x] = threadIdx.x - first >= least ? in[k * 256 + threadIdx.x] : 0.0f;
        __syncthreads();
        sum += s[255 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__global__ void from_row(const float *__restrict__ in, unsigned first, long least, float *__restrict__ out)
{
    __shared__ float s[8][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    for (int k = 0; k < 4; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
        s[y][x] = y - first >= least ? in[k * 256 + y * 32 + x] : 0.0f;
        __syncthreads();
        sum += s[7 - y][31 - x];
        __syncthreads();
    }
    out[y * 32 + x] = sum;
}

// Unsigned arguments stand for negative numbers, so the launcher cannot count the iterations from their values.
// copylift: rung=tensor
__global__ void stepped(const float *__restrict__ in, unsigned first, unsigned step, float *__restrict__ out)
{
    __shared__ float s[32];
    float sum = 0;
    for (unsigned k = first + 96, row = 0; k < 128; k += step, row++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
        s[threadIdx.x] = in[row * 32 + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// A limit of -1 means none.
__global__ void limited(const float *__restrict__ in, int limit, int rows, float *__restrict__ out)
{
    __shared__ float s[32];
    float sum = 0;
    for (unsigned row = 0; row < unsigned(limit); row++) {
        if (int(row) == rows)
            break;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-
        s[threadIdx.x] = in[row * 32 + threadIdx.x];
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int length : {-1, -2, -5, 20})
        for (int first : {2, 3, 7}) {
            window<<<1, dim3(32, 8)>>>(numbers<float>(1024), first, length, numbers<float>(256));
            bytes<<<1, 256>>>(numbers<char>(1024), -first, length, numbers<char>(256));
            aligned<<<1, 256>>>(numbers<float>(256), first, length, numbers<float>(256));
        }
    from_column<<<1, 256>>>(numbers<float>(1024), 1, 2, numbers<float>(256));
    from_row<<<1, dim3(32, 8)>>>(numbers<float>(1024), 1, 2, numbers<float>(256));
    stepped<<<1, 32>>>(numbers<float>(128), 0, -32u, numbers<float>(32));
    stepped<<<1, 32>>>(numbers<float>(128), -96u, 32, numbers<float>(32));
    limited<<<1, 32>>>(numbers<float>(128), -1, 4, numbers<float>(32));
    return finish();
}

// An unsigned guard can hold, fail and hold again inside a few elements: when its bound is a small negative number.
// RUN: --target gfx1250,gfx950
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

int main()
{
    for (int length : {-1, -2, -5, 20})
        for (int first : {2, 3, 7}) {
            window<<<1, dim3(32, 8)>>>(numbers<float>(1024), first, length, numbers<float>(256));
            bytes<<<1, 256>>>(numbers<char>(1024), -first, length, numbers<char>(256));
            aligned<<<1, 256>>>(numbers<float>(256), first, length, numbers<float>(256));
        }
    return finish();
}

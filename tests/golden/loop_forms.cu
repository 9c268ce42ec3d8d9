// Tile loops that do not end by a plain test at their top. No array is longer than what the original reads.
// RUN:
#include "harness.h"

static __global__ void counts_down(const float *a, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    while (n--) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x] = a[32 * n + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum + n;
}

static __global__ void tests_last(const float *a, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    int k = 0;
    do {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + s[31 - threadIdx.x];
        __syncthreads();
        k += 32;
    } while (k < n);
    out[threadIdx.x] = sum + k;
}

static __global__ void breaks(const float *a, const int *pages, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0;; k++) {
        const int page = pages[k];
        if (page < 0)
            break;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-
        s[threadIdx.x] = a[32 * page + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + s[31 - threadIdx.x];
        if (k + 1 == n)
            break;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void breaks_on_a_result(const float *a, float *out, int n)
{
    __shared__ float s[32];
    for (int k = 0; k < n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [break-not-ahead]
        s[threadIdx.x] = a[k + threadIdx.x];
        __syncthreads();
        if (s[0] >= 0)
            break;
        __syncthreads();
    }
    out[threadIdx.x] = s[31 - threadIdx.x];
}

static __global__ void breaks_before_the_barrier(const float *a, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0;; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: {{.*}} [loop-form]
        s[threadIdx.x] = a[k + threadIdx.x];
        if (k == n)
            break;
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void two_ifs(const float *a, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        if (k + threadIdx.x < n)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            s[threadIdx.x] = a[k + threadIdx.x];
        if (k + threadIdx.x >= n)
            s[threadIdx.x] = 0;
        __syncthreads();
        sum += s[31 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int *pages(std::vector<int> list)
{
    int *device = nullptr;
    cudaMalloc(&device, list.size() * sizeof(int));
    cudaMemcpy(device, list.data(), list.size() * sizeof(int), cudaMemcpyHostToDevice);
    return device;
}

int main()
{
    for (int n : {0, 1, 5}) {
        counts_down<<<1, 32>>>(numbers<float>(32 * n), numbers<float>(32), n);
        tests_last<<<1, 32>>>(numbers<float>(n ? 32 * n : 32), numbers<float>(32), 32 * n);
        two_ifs<<<1, 32>>>(numbers<float>(25 * n), numbers<float>(32), 25 * n);
    }
    breaks<<<1, 32>>>(numbers<float>(96), pages({2, 0, 1, -1}), numbers<float>(32), 9);
    breaks<<<1, 32>>>(numbers<float>(96), pages({2, 0, 1}), numbers<float>(32), 3);
    breaks<<<1, 32>>>(nullptr, pages({-1}), numbers<float>(32), 3);
    breaks_on_a_result<<<1, 32>>>(numbers<float>(32), numbers<float>(32), 128);
    breaks_before_the_barrier<<<1, 32>>>(numbers<float>(96), numbers<float>(32), 64);
    return finish();
}

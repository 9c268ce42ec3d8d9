// Loops that write global memory are prefetched at the launches whose reads and writes cannot meet.
// RUN: --query-allocations
#include "harness.h"

// The guard keeps the last iteration out of the array that follows.
__global__ void mirror(const float *in, float *out, int count)
{
    __shared__ float line[32];
    for (int first = 0; first < count; first += 32) {
        const int i = first + threadIdx.x;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = i < count ? in[i] : 0.0f;
        __syncthreads();
        if (i < count)
            out[i] = line[31 - threadIdx.x] + 1;
        __syncthreads();
    }
}

// A step of either sign, and an offset that is negative only by wrapping.
__global__ void walk(const float *in, size_t skip, int step, int trips, float *out)
{
    __shared__ float line[32];
    in += skip;
    for (int k = 1; k <= trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[threadIdx.x];
        __syncthreads();
        out[threadIdx.x] = line[31 - threadIdx.x] + k;
        __syncthreads();
        in += step;
        out += step;
    }
}

// Its cursors have already moved in earlier loops, one of them backwards.
__global__ void warmed(const float *in, float *out, int skipped, int trips)
{
    __shared__ float line[32];
    int from = threadIdx.x + 96;
    for (int k = 2; k >= 0; k--)
        from -= 32;
    for (int k = 0; k < skipped; k++)
        out += 32;
    for (int k = 0; k < trips; k++, from += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-{{tile|element}}]
        line[threadIdx.x] = in[from];
        __syncthreads();
        out[k * 32 + threadIdx.x] = line[31 - threadIdx.x];
        __syncthreads();
    }
}

// A double cannot tell its first iteration from its last.
__global__ void stamped(const float *in, float *out, long long first, int n)
{
    __shared__ float line[32];
    for (long long k = first; k < first + n; k += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[k - first + threadIdx.x];
        __syncthreads();
        out[k - first + threadIdx.x] = line[31 - threadIdx.x];
        __syncthreads();
    }
}

// No argument bounds a gather, so the driver is asked.
__global__ void scatter(const float *in, const int *__restrict__ rows, int trips, float *out)
{
    __shared__ float line[32];
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[k * 32 + threadIdx.x];
        __syncthreads();
        out[(k + 1 + rows[k] % 2) * 32 + threadIdx.x] = line[31 - threadIdx.x];
        __syncthreads();
    }
}

// An unsigned step that goes down, until the counter wraps past its bound.
__global__ void downwards(const float *in, float *out, unsigned count, unsigned step)
{
    __shared__ float line[32];
    for (unsigned k = 96; k < count; k += step) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        out[k + threadIdx.x] = line[31 - threadIdx.x] + 1;
        __syncthreads();
    }
}

// Its bound is the largest size, not -1.
__global__ void endless(const float *in, float *out, size_t count)
{
    __shared__ float line[32];
    for (size_t k = 0; k < 0xffffffffffffffff; k += 32) {
        if (k >= count)
            break;
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = in[k + threadIdx.x];
        __syncthreads();
        out[k + threadIdx.x] = line[31 - threadIdx.x] + 1;
        __syncthreads();
    }
}

int main()
{
    for (int distance : {128, 100, 96, 32, -32, -100}) {
        float *pool = numbers<float>(640) + 256;
        mirror<<<1, 32>>>(pool, pool + distance, 100);
        stamped<<<1, 32>>>(pool, pool + distance, 1700000000000000000, 96);
        warmed<<<1, 32>>>(pool, pool + distance - 32, 1, 4);
        warmed<<<1, 32>>>(pool, pool + distance + 32, 0, 3);
        for (int step : {32, -32}) {
            walk<<<1, 32>>>(pool, 0, step, 4, pool + distance / 32 * 32);
            walk<<<1, 32>>>(pool + 128, size_t(-128), step, 4, pool + distance / 32 * 32);
        }
    }
    float *in = numbers<float>(256);
    scatter<<<1, 32>>>(in, numbers<int>(4), 4, in);
    scatter<<<1, 32>>>(in, numbers<int>(4), 4, numbers<float>(256));
    downwards<<<1, 32>>>(in + 32, in, 128, -32u);
    endless<<<1, 32>>>(in, in + 64, 128);
    return finish();
}

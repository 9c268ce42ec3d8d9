// Pipelines over many loop forms, each run for no iteration, one iteration and several.
// RUN:
#include "harness.h"

// Each thread has a cursor of its own, whose final value is a result. The loop opens with its barrier.
__global__ void cursors(const float *a, float *out, int trips)
{
    const float *mine = a + threadIdx.x;
    float sum = 0;
    int done = 0;
    while (done < trips) {
        __shared__ float line[32];
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[threadIdx.x] = *mine;
        __syncthreads();
        sum += line[31 - threadIdx.x] * done;
        mine += 32;
        done++;
    }
    out[threadIdx.x] = sum + (mine - a);
}

// The counters are declared outside and reused. An outer loop enters the pipeline again.
__global__ void nested(const float *__restrict__ a, float *__restrict__ out, int trips)
{
    __shared__ float line[64];
    int pass, k, i;
    for (pass = 0; pass < 2; pass++) {
        float sum = 0;
        // copylift: stages=3
        for (k = trips; k != 0; k--) {
            for (i = threadIdx.x; i < 64; i += 32)
                // CHECK: :[[@LINE+1]]:17: remark: {{.*}} 3 stages [async-tile]
                line[i] = a[(k - 1) * 64 + i];
            __syncthreads();
            for (i = 0; i < 64; i++)
                sum += line[i] * (k + pass);
            __syncthreads();
        }
        out[pass * 32 + threadIdx.x] = sum + k;
    }
}

// The tail reuses the tile, and reads what the last iteration left in it. The converted tile keeps its barrier.
__global__ void with_tail(const float *a, const int *b, float *out, int trips)
{
    __shared__ float line[32], converted[32];
    const int t = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        line[t] = a[k * 32 + t];
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [not-a-copy]
        converted[t] = b[k * 32 + t];
        __syncthreads();
        sum += line[31 - t] * converted[t ^ 1];
        __syncthreads();
    }
    if (t < 8 || trips == 0)
        line[t] = sum;
    __syncthreads();
    out[t] = line[31 - t];
}

// The loop is in a helper, which knows the tile only as a pointer.
template <int Width> __device__ float mirrored_sum(float *tile, const float *a, int trips)
{
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-tile]
        tile[threadIdx.x] = a[k * Width + threadIdx.x];
        __syncthreads();
        sum += tile[Width - 1 - threadIdx.x];
        __syncthreads();
    }
    return sum;
}

template <int Width> __global__ void through_helper(const float *a, float *out, int trips)
{
    __shared__ float tile[Width];
    out[threadIdx.x] = mirrored_sum<Width>(tile, a, trips);
}

// A store before the loop may feed the first prefetch, which so needs a barrier.
__global__ void written_first(float *data, float *out, int trips)
{
    __shared__ float line[32];
    data[31 - threadIdx.x] = threadIdx.x;
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        __syncthreads();
        line[threadIdx.x] = data[k * 32 + threadIdx.x];
        __syncthreads();
        sum += line[threadIdx.x ^ 3];
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int trips : {0, 1, 4, 5}) {
        const float *a = numbers<float>(32 * trips, trips == 5);
        cursors<<<1, 32>>>(a, numbers<float>(32), trips);
        nested<<<1, 32>>>(numbers<float>(64 * trips), numbers<float>(64), trips);
        with_tail<<<1, 32>>>(a, numbers<int>(32 * trips), numbers<float>(32), trips);
        through_helper<32><<<1, 32>>>(a, numbers<float>(32), trips);
        through_helper<16><<<1, 16>>>(a, numbers<float>(16), trips);
        written_first<<<1, 32>>>(numbers<float>(32 * (trips + 1)), numbers<float>(32), trips);
    }
    return finish();
}

// The element rung: guards, fills, temporaries, accessors, macros, gathers and records.
// RUN: --all
#include "harness.h"

struct Point {
    float x, y, z;
};

__global__ void fills(const float *a, const float *b, float *out, int n)
{
    __shared__ float zeros[33], lowest[33], either[33];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    zeros[t + 1] = t >= n ? 0.0f : a[t];
    lowest[t + 1] = t < n ? __ldg(&a[t]) : -1e30f;
    either[t + 1] = t < n ? a[t] : t < 2 * n ? b[t - n] : -0.0f;
    __syncthreads();
    out[t] = zeros[32 - t] + lowest[32 - t] + 1 / either[32 - t];
}

__device__ float element_at(const float *matrix, int row, int column, int pitch)
{
    return matrix[row * pitch + column];
}

#define MOVE_PAIR(to, from, i) \
    do { \
        (to)[2 * (i)] = (from)[2 * (i)]; \
        (to)[2 * (i) + 1] = (from)[2 * (i) + 1]; \
    } while (0)

__global__ void indirect(const float *a, const int *order, const Point *points, float *out, int n)
{
    __shared__ float turned[4][33], column[32], pairs[64], gathered[32];
    __shared__ Point nearby[32];
    const int t = threadIdx.x;
    float4 four = reinterpret_cast<const float4 *>(a)[t];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    turned[0][t] = four.x;
    turned[1][t] = four.y;
    turned[2][t] = four.z;
    turned[3][t] = four.w;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    column[t] = element_at(a, t, 1, 4);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    MOVE_PAIR(pairs, a, t);
    float picked = 0;
    if (t < n)
        picked = a[order[t]];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    gathered[t] = picked;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 4 bytes at a time [async-element]
    nearby[t] = points[t];
    __syncthreads();
    out[t] = turned[t % 4][31 - t] + column[31 - t] + pairs[63 - t] + gathered[31 - t] + nearby[31 - t].z;
}

// Each wait stands before the first access that needs it, and no thread ends with a copy in flight.
__global__ void early_waits(float *cells, const float *edge, float *out, int n)
{
    __shared__ float taken[33], patched[33];
    const int t = threadIdx.x;
    taken[t + 1] = cells[t];
    cells[t] = 0;
    patched[t + 1] = edge[t];
    if (t >= n)
        return;
    if (t == 0)
        patched[1] = edge[31];
    __syncwarp(__activemask());
    out[t] = taken[t + 1] + patched[t + 1];
}

#define IS_OUTSIDE threadIdx.x >= n

// A macro is no single operand, even though it is one word.
__global__ void loose_macros(const float *in, float *out, unsigned n)
{
    __shared__ float s[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    s[2 * threadIdx.x] = IS_OUTSIDE ? 0.0f : in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = s[62 - 2 * threadIdx.x];
}

int main()
{
    loose_macros<<<1, 32>>>(numbers<float>(20), numbers<float>(32), 20);
    fills<<<1, 32>>>(numbers<float>(12), numbers<float>(12, 1), numbers<float>(32), 12);
    const Point *points = reinterpret_cast<Point *>(numbers<float>(96, 1));
    indirect<<<1, 32>>>(numbers<float>(128), numbers<int>(20), points, numbers<float>(32), 20);
    early_waits<<<1, 32>>>(numbers<float>(32), numbers<float>(32), numbers<float>(32), 32);
    return finish();
}

// The element rung: guards, fills, temporaries, accessors, macros, gathers and records.
// RUN: --all
#include "harness.h"
#include <copylift/async.h>

struct Point {
    float x, y, z;
};

__global__ void fills(const float *a, const float *b, float *out, int n)
{
    __shared__ float zeros[33], lowest[33], either[33];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(zeros[t + 1], &a[t], !(t >= n), 0.0f);
    copylift::copy_async(lowest[t + 1], &a[t], t < n, -1e30f);
    if (t < n)
        copylift::copy_async(either[t + 1], a[t]);
    else if (t < 2 * n)
        copylift::copy_async(either[t + 1], b[t - n]);
    else
        either[t + 1] = -0.0f;
    copylift::wait_all();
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
    __shared__ float turned_storage[4][33 + 1], column[32], pairs[64], gathered[32];
    const auto turned = copylift::padded_view<33, 1>(turned_storage);
    __shared__ Point nearby[32];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(turned[0][t], ((const float4 *)a)[t].x);
    copylift::copy_async(turned[1][t], ((const float4 *)a)[t].y);
    copylift::copy_async(turned[2][t], ((const float4 *)a)[t].z);
    copylift::copy_async(turned[3][t], ((const float4 *)a)[t].w);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(column[t], a[t * 4 + 1]);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(pairs[2 * t], a[2 * t]);
    copylift::copy_async(pairs[2 * t + 1], a[2 * t + 1]);
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    if (t < n)
        copylift::copy_async(gathered[t], a[order[t]]);
    else
        gathered[t] = 0;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 4 bytes at a time [async-element]
    copylift::copy_async(nearby[t], points[t]);
    copylift::wait_all();
    __syncthreads();
    out[t] = turned[t % 4][31 - t] + column[31 - t] + pairs[63 - t] + gathered[31 - t] + nearby[31 - t].z;
}

// Each wait stands before the first access that needs it, and no thread ends with a copy in flight.
__global__ void early_waits(float *cells, const float *edge, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(copylift::any_size, 1, 1);
    __shared__ float taken[33], patched[33];
    const int t = threadIdx.x;
    copylift::copy_async_if(lifted, taken[t + 1], cells[t]);
    copylift::wait_all();
    cells[t] = 0;
    copylift::copy_async_if(lifted, patched[t + 1], edge[t]);
    copylift::wait_all();
    if (t >= n)
        return;
    if (t == 0)
        copylift::copy_async_if(lifted, patched[1], edge[31]);
    copylift::wait_all();
    __syncwarp(__activemask());
    out[t] = taken[t + 1] + patched[t + 1];
}

#define IS_OUTSIDE threadIdx.x >= n

// A macro is no single operand, even though it is one word.
__global__ void loose_macros(const float *in, float *out, unsigned n)
{
    __shared__ float s[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[2 * threadIdx.x], &in[threadIdx.x], !(IS_OUTSIDE), 0.0f);
    copylift::wait_all();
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

// Layouts at their limits: what must not stop one, and what must.
// RUN: --layout auto
#include "harness.h"

#define MAX(a, b) ((a) > (b) ? (a) : (b))

// Only floats can be copied one by one, so the instantiations agree on the padding alone. The macro's `a` is another.
template <class T> __global__ void transpose(const T *in, T *out, int n)
{
    // CHECK: :[[@LINE+2]]:18: remark: 'a' is now padded by 4 bytes
    // CHECK: :[[@LINE+1]]:18: remark: 'a' is now padded by 4 bytes
    __shared__ T a[32][32];
#pragma unroll
    for (int j = 0; j < 32; j += 8)
        if (threadIdx.y + j < n)
            a[threadIdx.y + j][threadIdx.x] = in[(threadIdx.y + j) * n + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 32; j += 8)
        out[(threadIdx.y + j) * n + threadIdx.x] = a[threadIdx.x][threadIdx.y + j];
}

__global__ void flat_buffers(const float *in, int trips, float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'buffers' is now {{padded|swizzled}}
    __shared__ float buffers[2][32 * 32];
    for (int k = 0; k < trips; k++) {
        for (int i = threadIdx.x; i < 1024; i += 256)
            buffers[k & 1][i] = in[i] + k;
        __syncthreads();
        out[threadIdx.x] += buffers[k & 1][threadIdx.x % 32 * 32 + threadIdx.x / 32];
    }
}

// The four reads are one float4, with no conflict. Padding would give the stores some.
__global__ void bodies(const float *in, float *out)
{
    // CHECK-NOT: 'body'
    __shared__ __align__(16) float body[128][4];
    const int t = threadIdx.x;
    for (int i = t; i < 512; i += 128)
        body[i / 4][i % 4] = in[i] + 1;
    __syncthreads();
    out[t] = body[t][0] * body[t][1] + body[t][2] * body[t][3];
}

// Only the second launch reads a column.
__global__ void two_shapes(float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'cells' is now {{padded|swizzled}}
    __shared__ float cells[32][32];
    cells[threadIdx.y][threadIdx.x] = threadIdx.x + threadIdx.y;
    __syncthreads();
    out[threadIdx.x + threadIdx.y] = cells[blockDim.y - 1 - threadIdx.y][threadIdx.x];
}

// A view is a local, which these cannot name.
__global__ void named_capture(float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'cells' keeps its layout: {{.*}} or in a lambda
    __shared__ float cells[1024];
    auto fill = [&out](int i) { cells[i] = out[0] + i; };
    fill(threadIdx.x * 32);
    __syncthreads();
    out[1 + threadIdx.x] = cells[992 - threadIdx.x * 32];
}

__global__ void local_class(float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'cells' is now swizzled
    __shared__ float cells[1024];
    struct Local {
        static __device__ void fill(int i)
        {
            cells[i] = i;
        }
    };
    Local::fill(threadIdx.x * 32);
    __syncthreads();
    out[threadIdx.x] = cells[992 - threadIdx.x * 32];
}

__global__ void one_declaration(float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'cells' is now swizzled
    __shared__ float cells[1024], few[8 * sizeof(cells[0])];
    cells[threadIdx.x * 32] = few[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = cells[992 - threadIdx.x * 32] + few[0];
}

// No launch shows the block's shape.
__global__ void unlaunched(float *out)
{
    // CHECK: :[[@LINE+1]]:22: remark: 'square' is now padded
    __shared__ float square[16 * 16];
    square[threadIdx.x * 16 + threadIdx.y] = threadIdx.x;
    __syncthreads();
    out[threadIdx.y * 16 + threadIdx.x] = square[threadIdx.y * 16 + threadIdx.x];
}

int main()
{
    transpose<<<1, dim3(32, 8)>>>(numbers<float>(1024), numbers<float>(1024), 32);
    transpose<<<1, dim3(32, 8)>>>(numbers<short>(1024), numbers<short>(1024), 32);
    flat_buffers<<<1, 256>>>(numbers<float>(1024), 3, numbers<float>(256));
    bodies<<<1, 128>>>(numbers<float>(512), numbers<float>(128));
    two_shapes<<<1, dim3(32, 1)>>>(numbers<float>(32));
    two_shapes<<<1, dim3(1, 32)>>>(numbers<float>(32));
    named_capture<<<1, 32>>>(numbers<float>(33));
    local_class<<<1, 32>>>(numbers<float>(32));
    one_declaration<<<1, 32>>>(numbers<float>(32));
    return finish();
}

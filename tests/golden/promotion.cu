// RUN: --promote
// EXECUTES: product async_16
// EXECUTES: filter async_16
// EXECUTES: nearest async_16
// EXECUTES: accumulate async_16
#include "harness.h"

// CHECK: :[[@LINE+9]]:20: remark: 'A' is now read from the shared tile 'A_tile': up to 16 threads {{.*}} [promoted]
// CHECK: :[[@LINE+8]]:20: remark: the copy to 'A_tile' is now asynchronous: tile rung, 16 bytes at a time, 2 stages
__global__ void product(const float *A, const float *B, float *C, int M, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < M && col < N) {
        float sum = 0.0f;
        for (int k = 0; k < K; k++)
            sum += A[row * K + k] * B[k * N + col];
        C[row * N + col] = sum;
    }
}

// The tile's type and the width of a row follow the template's arguments.
template <class T, int WIDTH> __global__ void flat_product(const T *A, const T *B, T *C, int N, int K)
{
    const int row = threadIdx.x / WIDTH, col = blockIdx.x * WIDTH + threadIdx.x % WIDTH;
    T sum = 0;
    for (int k = 0; k < K; ++k) {
        const int at = k * N + col;
        sum += A[row * K + k] * B[at];
    }
    C[row * N + col] = sum;
}

__global__ void filter(const float *signal, const float *weights, float *out, int n, int radius)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = out[i];
    for (int k = -radius; k <= radius; k++)
        sum += weights[k + radius] * signal[i + radius - k];
    out[i] = sum;
}

struct Body {
    float x, mass, pull;
};

// Only the fields that the loop reads are staged: other blocks write `pull`.
__global__ void attract(Body *bodies, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) {
        float pull = 0;
        for (int j = 0; j < n; j++)
            if (j != i)
                pull += bodies[j].mass * (bodies[j].x - bodies[i].x);
        bodies[i].pull = pull;
    }
}

__global__ void nearest(const float *points, const float *centres, int *labels, int count, int dim)
{
    const int p = blockIdx.x * blockDim.x + threadIdx.x;
    float best = 1e30f;
    int label = -1, c;
    for (c = 0; c < count; c++) {
        float distance = 0;
        for (int d = 0; d < dim; d++)
            distance += (points[p * dim + d] - centres[c * dim + d]) * (points[p * dim + d] - centres[c * dim + d]);
        if (distance < best)
            best = distance, label = c;
    }
    labels[p] = label + c;
}

// The loop may write its source. It does in the second launch, where each thread has a row to itself.
__global__ void accumulate(const float *A, const float *B, float *C, int N, int K, int pitch)
{
    const int row = threadIdx.y, col = threadIdx.x;
    if (col < N)
        for (int k = 0; k < K; k++)
            C[row * pitch + col] += 0.01f * A[row * K + k] * B[k * N + col];
}

// CHECK: :[[@LINE+7]]:16: remark: 'x' is now read from the shared tile 'x_tile'
// CHECK-NOT: 'y' is now read
__global__ void by_name(const float *x, const float *y, float *out)
{
    float sum = 0;
    // copylift: promote=x stages=3
    for (int k = 0; k < 24; k++)
        sum += x[k] * y[k] * threadIdx.x;
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: the cache serves a loop of 5 iterations as well [no-gain]
__global__ void stencil(const float *in, float *out)
{
    float sum = 0;
    for (int k = 0; k < 5; k++)
        sum += in[threadIdx.x + k];
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: a thread may leave the loop early{{.*}} [loop-form]
__global__ void search(const int *sorted, int *out, int limit)
{
    int sum = 0;
    for (int k = 0; k < limit; k++) {
        if (sorted[k] >= int(threadIdx.x) || k == 70)
            break;
        sum++;
    }
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: the loop may write 'x' [source-may-be-written]
__global__ void in_place(float *x, int n)
{
    for (int k = 0; k < n; k++)
        if (x[k] > 100)
            x[k + 1 + threadIdx.x] = 0;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: some threads of the block would miss the barriers [not-all-threads]
__global__ void triangle(const float *w, float *out, int count)
{
    for (int i = 0; i < int(threadIdx.x); i++) {
        float sum = 0;
        for (int k = 0; k < count; k++)
            sum += w[k] * i;
        out[threadIdx.x] += sum;
    }
}

int main()
{
    const dim3 blocks[] = {dim3(16, 16), dim3(8, 4)};
    for (const dim3 block : blocks)
        product<<<dim3(20 / block.x + 1, 18 / block.y + 1), block>>>(numbers<float>(18 * 36), numbers<float>(36 * 20),
                                                                     numbers<float>(18 * 20), 18, 20, 36);
    product<<<1, dim3(16, 16)>>>(numbers<float>(5 * 33, 1), numbers<float>(33 * 7), numbers<float>(5 * 7), 5, 7, 33);
    flat_product<float, 16><<<2, 128>>>(numbers<float>(8 * 40), numbers<float>(40 * 32), numbers<float>(8 * 32), 32, 40);
    flat_product<int, 16><<<1, 128>>>(numbers<int>(8 * 32), numbers<int>(32 * 16), numbers<int>(8 * 16), 16, 32);
    filter<<<2, 64>>>(numbers<float>(90 + 140), numbers<float>(141), numbers<float>(90), 90, 70);
    attract<<<3, 64>>>(reinterpret_cast<Body *>(numbers<float>(3 * 129)), 129);
    nearest<<<1, 64>>>(numbers<float>(64 * 4), numbers<float>(70 * 4), numbers<int>(64), 70, 4);
    accumulate<<<1, dim3(16, 16)>>>(numbers<float>(16 * 48), numbers<float>(48 * 12), numbers<float>(16 * 12), 12, 48, 12);
    float *both = numbers<float>(16 * 48);
    accumulate<<<1, dim3(16, 16)>>>(both, numbers<float>(48), both + 5, 1, 48, 48);
    by_name<<<1, 32>>>(numbers<float>(24), numbers<float>(24), numbers<float>(32));
    stencil<<<1, 64>>>(numbers<float>(68), numbers<float>(64));
    search<<<1, 64>>>(numbers<int>(71), numbers<int>(64), 1000);
    in_place<<<1, 64>>>(numbers<float>(100), 100);
    triangle<<<1, 8>>>(numbers<float>(100), numbers<float>(8), 100);
    return finish();
}

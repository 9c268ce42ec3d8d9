// RUN: --promote
// EXECUTES: convolve async_16
// EXECUTES: scores async_16
// EXECUTES: potential async_16
// EXECUTES: forces async_16
// EXECUTES: nearest async_16
// EXECUTES: softmax async_4
#include "harness.h"

#include <cuda_fp16.h>

// A window in two dimensions, with a halo that ends at the image's edges.
__global__ void convolve(const float *image, const float *mask, float *out, int width, int height, int radius)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0;
    for (int i = -radius; i <= radius; i++) {
        for (int j = -radius; j <= radius; j++) {
            const int row = y + i, col = x + j;
            if (row >= 0 && row < height && col >= 0 && col < width)
                sum += image[row * width + col] * mask[(i + radius) * (2 * radius + 1) + j + radius];
        }
    }
    out[y * width + x] = sum;
}

// Each tile's rows run along memory, whichever threads read them.
__global__ void scores(const __half *Q, const __half *K, float *S, int n, int dim)
{
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int i = blockIdx.y * 16 + ty, j = blockIdx.x * 16 + tx;
    if (i < n && j < n) {
        float sum = 0;
        for (int d = 0; d < dim; d++)
            sum += __half2float(Q[i * dim + d]) * __half2float(K[j * dim + d]);
        S[i * 32 + j] = sum;
    } else {
        S[i * 32 + j] = -1;
    }
}

// Four reads fill each other's gaps, and so share a tile.
__global__ void potential(const float *atoms, float *out, int count)
{
    const int point = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    float energy = 0;
    int n = 0;
    while (n < 4 * count) {
        energy += atoms[n + 3] * (atoms[n] * threadIdx.x + atoms[n + 1] * threadIdx.y + atoms[n + 2] * threadIdx.z);
        n += 4;
    }
    out[point] = energy;
}

struct Body {
    float x, y, z, mass;
};

__device__ float pull(const Body &from, float x, float y)
{
    return from.mass * (from.x - x) + (from.y - y);
}

__global__ void forces(const Body *bodies, float *out, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        float force = 0;
#pragma unroll 4
        for (int j = n - 1; j >= 0; j--)
            if (j != i)
                force += pull(bodies[j], bodies[i].x, bodies[i].y);
        out[i] = force;
    }
}

__device__ float distance(const float *a, const float *b, int dim)
{
    float sum = 0;
    for (int d = 0; d < dim; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

__global__ void nearest(const float *points, const float *centres, float *out, int count, int dim)
{
    float best = 1e30f;
    for (int c = 0; c < count; c++)
        best = fminf(best, distance(points + threadIdx.x * dim, centres + c * dim, dim));
    out[threadIdx.x] = best;
}

// The thread's own point is read once.
template <int DIM> __global__ void neighbour(const float *points, const float *others, float *out, int count)
{
    float best = 1e30f;
    for (int j = 0; j < count; j++)
        best = fminf(best, distance(points + threadIdx.x * DIM, others + j * DIM, DIM));
    out[threadIdx.x] = best;
}

// Two loops, in a block of any size.
__global__ void softmax(const float *keys, const float *queries, float *out, int n, int count)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    const float query = queries[i];
    float top = 0, sum = 0;
    for (int k = 0; k < count; k++)
        top = fmaxf(top, query * keys[k]);
    const float *key = keys;
    for (int k = 0; k < count; k++)
        sum += 1 / (1 + top - query * *key++);
    out[i] = sum;
}

int main(int count, char **)
{
    const int radii[] = {1, 4};
    for (const int radius : radii)
        convolve<<<dim3(2, 2), dim3(16, 16)>>>(numbers<float>(28 * 24), numbers<float>((2 * radius + 1) * (2 * radius + 1)),
                                               numbers<float>(28 * 24), 28, 24, radius);
    scores<<<dim3(2, 2), dim3(16, 16)>>>(numbers<__half>(20 * 40), numbers<__half>(20 * 40), numbers<float>(32 * 32), 20, 40);
    potential<<<1, dim3(8, 2, 2)>>>(numbers<float>(4 * 150), numbers<float>(32), 150);
    forces<<<1, 64>>>(reinterpret_cast<Body *>(numbers<float>(4 * 140)), numbers<float>(140), 140);
    nearest<<<1, 32>>>(numbers<float>(32 * 20), numbers<float>(60 * 20), numbers<float>(32), 60, 20);
    neighbour<3><<<1, 32>>>(numbers<float>(32 * 3), numbers<float>(70 * 3), numbers<float>(32), 70);
    softmax<<<2, 40 * count>>>(numbers<float>(130), numbers<float>(70), numbers<float>(70), 70, 130);
    return finish();
}

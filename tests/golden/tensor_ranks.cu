// One kernel for each rank from 2 to 5 loads a box as a tensor and stores one. Dense outer axes would merge, so the
// last two have strides of their own.
// RUN: --target sm_90
// EXECUTES: image tensor_load_2d tensor_store_2d
// EXECUTES: planes tensor_load_3d tensor_store_3d
// EXECUTES: channels tensor_load_4d tensor_store_4d
// EXECUTES: volumes tensor_load_5d tensor_store_5d
#include "harness.h"

constexpr int H = 16, W = 32;

__global__ void image(const float *__restrict__ in, float *__restrict__ out, int width, int height, int pitch)
{
    __shared__ float from[H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx;
    for (int top = 0; top < height; top += H) {
        const int y = top + ty;
        from[ty][tx] = x < width && y < height ? in[y * pitch + x] : 0.0f;
        __syncthreads();
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + 1;
        __syncthreads();
        if (x < width && y < height)
            out[y * pitch + x] = to[ty][tx];
    }
}

__global__ void planes(const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth)
{
    __shared__ float from[H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty;
    for (int z = 0; z < depth; z++) {
        from[ty][tx] = x < width && y < height ? in[(z * height + y) * width + x] : 0.0f;
        __syncthreads();
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + z;
        __syncthreads();
        if (x < width && y < height)
            out[(z * height + y) * width + x] = to[ty][tx];
    }
}

__global__ void channels(const float *__restrict__ in, float *__restrict__ out, int width, int height, int count,
                         int plane, int batch)
{
    __shared__ float from[H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty, n = blockIdx.z;
    for (int c = 0; c < count; c++) {
        from[ty][tx] = x < width && y < height ? in[n * batch + c * plane + y * width + x] : 0.0f;
        __syncthreads();
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + c;
        __syncthreads();
        if (x < width && y < height)
            out[n * batch + c * plane + y * width + x] = to[ty][tx];
    }
}

__global__ void volumes(const float *__restrict__ in, float *__restrict__ out, int width, int height, int depth, int count,
                        int plane, int volume, int batch)
{
    __shared__ float from[H][W], to[H][W];
    const int tx = threadIdx.x, ty = threadIdx.y, x = blockIdx.x * W + tx, y = blockIdx.y * H + ty;
    const int z = blockIdx.z % depth, n = blockIdx.z / depth;
    for (int c = 0; c < count; c++) {
        from[ty][tx] = x < width && y < height ? in[n * batch + c * volume + z * plane + y * width + x] : 0.0f;
        __syncthreads();
        to[H - 1 - ty][tx] = from[ty][W - 1 - tx] + c;
        __syncthreads();
        if (x < width && y < height)
            out[n * batch + c * volume + z * plane + y * width + x] = to[ty][tx];
    }
}

int main()
{
    const dim3 block(W, H);
    // A store cannot clip at 37 columns, so those launches take the entry point without descriptors.
    for (int width = 36; width <= 37; width++) {
        const int height = 21, plane = 24 * width;
        image<<<2, block>>>(numbers<float>(34 * 40 + width), numbers<float>(34 * 40 + width), width, 35, 40);
        planes<<<dim3(2, 2), block>>>(numbers<float>(3 * plane), numbers<float>(3 * plane), width, height, 3);
        channels<<<dim3(2, 2, 2), block>>>(numbers<float>(7 * plane), numbers<float>(7 * plane), width, height, 3, plane, 4 * plane);
        volumes<<<dim3(2, 2, 4), block>>>(numbers<float>(18 * plane), numbers<float>(18 * plane), width, height, 2, 3, plane, 3 * plane, 10 * plane);
    }
    return finish();
}

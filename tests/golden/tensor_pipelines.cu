// A tile wider than a box may be, an outer loop that enters the pipeline again, and runs whose length is an argument.
// RUN: --target sm_90 --all
// EXECUTES: wide tensor_load_2d tensor_store_2d
// EXECUTES: passes tensor_load_2d
// EXECUTES: line tensor_load_1d tensor_store_1d
// EXECUTES: runs bulk_load bulk_store
#include "harness.h"

__global__ void wide(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    __shared__ float from[2][512], to[2][512];
    const int left = blockIdx.x * 512;
    for (int top = 0; top < height; top += 2) {
        for (int i = threadIdx.x; i < 1024; i += 1024) {
            const int y = i / 512, x = i % 512;
            from[y][x] = left + x < width && top + y < height ? in[(top + y) * width + left + x] : 0.0f;
        }
        __syncthreads();
        for (int i = threadIdx.x; i < 1024; i += 1024)
            to[i % 2][i / 2] = from[i / 512][511 - i % 512];
        __syncthreads();
        const int y = threadIdx.x / 512, x = threadIdx.x % 512;
        if (left + x < width && top + y < height)
            out[(top + y) * width + left + x] = to[y][x];
    }
}

// With an odd number of iterations, each pass leaves the stages' mbarriers in different phases.
__global__ void passes(const float *__restrict__ in, float *__restrict__ out, int width, int height)
{
    __shared__ float tile[8][16];
    const int tx = threadIdx.x, ty = threadIdx.y;
    for (int top = 0; top < height; top += 8) {
        float sum = 0;
        for (int left = 0; left < width; left += 16) {
            tile[ty][tx] = in[(top + ty) * width + left + tx];
            __syncthreads();
            sum = sum * 0.5f + tile[7 - ty][15 - tx];
            __syncthreads();
        }
        out[(top + ty) * 16 + tx] = sum;
    }
}

__global__ void line(const float *__restrict__ in, float *__restrict__ out, int length)
{
    __shared__ float from[128], to[128];
    const int t = threadIdx.x;
    for (int start = 0; start < length; start += 128) {
        from[t] = start + t < length ? in[start + t] : 0.0f;
        __syncthreads();
        to[127 - t] = from[t ^ 1] + 1;
        __syncthreads();
        if (start + t < length)
            out[start + t] = to[t];
    }
}

// The host cannot know where a run starts, so there is no descriptor.
__global__ void runs(const float *__restrict__ in, float *__restrict__ out, const int *__restrict__ bounds)
{
    __shared__ float from[128], to[128];
    const int t = threadIdx.x, first = bounds[blockIdx.x], end = bounds[blockIdx.x + 1];
    for (int start = first; start < end; start += 128) {
        from[t] = start + t < end ? in[start + t] : 0.0f;
        __syncthreads();
        to[127 - t] = from[t ^ 1] + 1;
        __syncthreads();
        if (start + t < end)
            out[start + t] = to[t];
    }
}

// The test moves the counter on, so the counter is not the iteration.
// EXECUTES: counts_in_its_test tensor_load_1d
static __global__ void counts_in_its_test(const float *in, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
    int i = 0, at = 0;
    while ((at = 64 * i++) < n) {
        s[threadIdx.x] = in[at + threadIdx.x];
        __syncthreads();
        sum = 2 * sum + s[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    counts_in_its_test<<<1, 64>>>(numbers<float>(320), numbers<float>(64), 256);
    wide<<<2, 1024>>>(numbers<float>(5 * 800), numbers<float>(5 * 800), 800, 5);
    for (int width = 0; width <= 48; width += 16)
        passes<<<1, dim3(16, 8)>>>(numbers<float>(24 * width), numbers<float>(24 * 16), width, 24);
    line<<<1, 128>>>(numbers<float>(260), numbers<float>(260), 260);
    line<<<1, 128>>>(numbers<float>(391), numbers<float>(391), 391);

    // Whole tiles, an empty run, tails of 4 and 7 elements, a misaligned start, and less than 16 bytes.
    const int ends[] = {0, 256, 256, 516, 907, 1200, 1203};
    int *bounds = numbers<int>(7);
    cudaMemcpy(bounds, ends, sizeof ends, cudaMemcpyHostToDevice);
    runs<<<6, 128>>>(numbers<float>(1203), numbers<float>(1203), bounds);
    return finish();
}

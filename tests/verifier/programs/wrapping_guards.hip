// Guards in unsigned arithmetic. Only the first is the edge of a tensor: the others hold at both ends of the tile and
// fail in between.
#include <hip/hip_runtime.h>

__global__ void edge(const float *__restrict__ in, float *__restrict__ out, unsigned y, size_t rows)
{
    __shared__ float s[8][16];
    const unsigned r = threadIdx.y, c = threadIdx.x;
    s[r][c] = y + r < rows ? in[r * 16 + c] : 0.f;
    __syncthreads();
    out[r * 16 + c] = s[7 - r][c];
}

__global__ void large_factor(const float *__restrict__ in, float *__restrict__ out, unsigned factor, unsigned limit)
{
    __shared__ float s[8][16];
    const unsigned r = threadIdx.y, c = threadIdx.x;
    s[r][c] = r * factor < limit ? in[r * 16 + c] : 0.f;
    __syncthreads();
    out[r * 16 + c] = s[7 - r][c];
}

__global__ void widened(const float *__restrict__ in, float *__restrict__ out, unsigned y, long least)
{
    __shared__ float s[8][16];
    const unsigned r = threadIdx.y, c = threadIdx.x;
    s[r][c] = long(y - r) > least ? in[r * 16 + c] : 0.f;
    __syncthreads();
    out[r * 16 + c] = s[7 - r][c];
}

int main()
{
    float *in, *out;
    hipMalloc(&in, 512), hipMalloc(&out, 512);
    edge<<<1, dim3(16, 8)>>>(in, out, 3, 8);
    large_factor<<<1, dim3(16, 8)>>>(in, out, 0x50000000, 0x90000000);
    widened<<<1, dim3(16, 8)>>>(in, out, 3, 1);
}

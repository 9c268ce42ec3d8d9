// The tile rung: the same boxes in many spellings, aligned or not, whole or ragged.
// RUN: --all
#include "harness.h"
#include <copylift/async.h>

// No single index is linear in the row: only their sum is.
__global__ void strided_rows(const float *a, float *out, int pitch)
{
    __shared__ __align__(16) float tile[16][20];
    const int tx = threadIdx.x, ty = threadIdx.y;
    int from = ty * pitch + tx;
    if (!copylift::try_load_tiles<16, 4>(
            copylift::make_tile<16, 16, 20>(&tile[0][0], [&](int r, int c) { return &a[r * pitch + c]; }))) {
        for (int step = 0; step < 16; step += 4, from += 4 * pitch)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            tile[ty + step][tx] = a[from];
    }
    copylift::wait_all();
    __syncthreads();
    out[ty * 16 + tx] = tile[tx][ty] + tile[15 - ty][tx];
}

__global__ void run_time_length(const unsigned char *bytes, const int *starts, int length, float *out)
{
    __shared__ __align__(16) unsigned char line[256];
    if (!copylift::try_load_tiles<32>(
            copylift::make_tile<1, 256>(&line[0], [&](int, int c) { return &bytes[starts[blockIdx.x] + c]; })
                .only_where([&](int, int c) { return c < length; }))) {
        for (int i = threadIdx.x; i < length; i += blockDim.x)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            line[i] = bytes[starts[blockIdx.x] + i];
    }
    copylift::wait_all();
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = line[length - 1 - threadIdx.x];
}

__global__ void clamped_rows(const double *image, float *out, int width, int height)
{
    __shared__ __align__(16) double rows[6][8];
    image += threadIdx.x;
    if (!copylift::try_load_tiles<8, 8>(
            copylift::make_tile<6, 8>(&rows[0][0],
                [&](int r, unsigned c) { return image - (long long)threadIdx.x + c + ::min(::max(r - 1, 0), height - 1) * width; })
                .only_where([&](int, unsigned c) { return c < width; }, -1.0))) {
        if (threadIdx.y < 6) {
            const int y = min(max(int(threadIdx.y) - 1, 0), height - 1);
            if (threadIdx.x < width)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
                rows[threadIdx.y][threadIdx.x] = image[y * width];
            else
                rows[threadIdx.y][threadIdx.x] = -1.0;
        }
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * 8 + threadIdx.x] = rows[threadIdx.y % 6][7 - threadIdx.x];
}

// Its launches disagree, so the shape is tested.
__global__ void two_shapes(const int *in, float *out)
{
    __shared__ __align__(16) int patch[8][8];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    if (!copylift::try_load_tiles<8, 8>(
            copylift::make_tile<8, 8>(&patch[0][0], [&](unsigned r, unsigned c) { return &in[r * blockDim.x + c]; }))) {
        patch[threadIdx.y][threadIdx.x] = in[threadIdx.y * blockDim.x + threadIdx.x];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * 8 + threadIdx.x] = patch[blockDim.y - 1 - threadIdx.y][blockDim.x - 1 - threadIdx.x];
}

int main()
{
    for (int odd = 0; odd < 2; odd++) {
        const int pitch = 16 + odd, length = 208 - 3 * odd, width = 8 - 3 * odd;
        strided_rows<<<1, dim3(16, 4)>>>(numbers<float>(15 * pitch + 16), numbers<float>(64), pitch);
        run_time_length<<<8, 32>>>(numbers<unsigned char>(63 + length), numbers<int>(8), length, numbers<float>(256));
        clamped_rows<<<1, dim3(8, 8)>>>(numbers<double>(3 * width, odd), numbers<float>(64), width, 3);
    }
    two_shapes<<<1, dim3(8, 8)>>>(numbers<int>(64), numbers<float>(64));
    two_shapes<<<1, dim3(4, 2)>>>(numbers<int>(8), numbers<float>(64));
    return finish();
}

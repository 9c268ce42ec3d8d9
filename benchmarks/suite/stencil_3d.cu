// A 7-point stencil that marches along z, with each plane's tile and its halo in shared memory. Bound by latency.
#include "support.h"

constexpr int TX = 32, TY = 8, WIDTH = TX + 2, HEIGHT = TY + 2;

// `in` has a border of one cell on every side.
__global__ void stencil(const float *__restrict__ in, float *__restrict__ out, int nx, int ny, int nz)
{
    __shared__ float plane[HEIGHT][WIDTH];
    const int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * TX, y0 = blockIdx.y * TY;
    float below = 0, around = 0, centre = 0;
    for (int z = 0; z < nz + 2; z++) {
        for (int i = ty * TX + tx; i < HEIGHT * WIDTH; i += TX * TY)
            plane[i / WIDTH][i % WIDTH] = in[(z * (ny + 2) + y0 + i / WIDTH) * (nx + 2) + x0 + i % WIDTH];
        __syncthreads();
        const float above = plane[ty + 1][tx + 1];
        if (z >= 2)
            out[((z - 2) * ny + y0 + ty) * nx + x0 + tx] = 0.125f * (below + around + above) + 0.25f * centre;
        below = centre;
        centre = above;
        around = plane[ty][tx + 1] + plane[ty + 2][tx + 1] + plane[ty + 1][tx] + plane[ty + 1][tx + 2];
        __syncthreads();
    }
}

int main()
{
    const int n = SIZE(384, 32), nz = SIZE(384, 6);
    float *in = device_numbers<float>((n + 2) * (n + 2) * (nz + 2), 1), *out = device_numbers<float>(n * n * nz, 2);
    stencil<<<dim3(n / TX, n / TY), dim3(TX, TY)>>>(in, out, n, n, nz);
    return print_checksum(out, n * n * nz);
}

// A 5x5 box filter with zeros beyond the edges. One tile a block, so there is nothing to prefetch.
#include "support.h"

constexpr int TX = 32, TY = 8, RADIUS = 2, WIDTH = TX + 2 * RADIUS, HEIGHT = TY + 2 * RADIUS;

__global__ void box_filter(const float *in, float *out, int nx, int ny)
{
    __shared__ float tile[HEIGHT][WIDTH];
    const int tx = threadIdx.x, ty = threadIdx.y, x0 = blockIdx.x * TX, y0 = blockIdx.y * TY;
    for (int r = ty; r < HEIGHT; r += TY)
        for (int c = tx; c < WIDTH; c += TX) {
            const int x = x0 + c - RADIUS, y = y0 + r - RADIUS;
            tile[r][c] = x >= 0 && x < nx && y >= 0 && y < ny ? in[y * nx + x] : 0.0f;
        }
    __syncthreads();
    float sum = 0;
    for (int r = 0; r <= 2 * RADIUS; r++)
        for (int c = 0; c <= 2 * RADIUS; c++)
            sum += tile[ty + r][tx + c];
    out[(y0 + ty) * nx + x0 + tx] = sum / 32;
}

int main()
{
    const int n = SIZE(8192, 64);
    float *in = device_numbers<float>(n * n, 1), *out = device_numbers<float>(n * n, 2);
    box_filter<<<dim3(n / TX, n / TY), dim3(TX, TY)>>>(in, out, n, n);
    return print_checksum(out, n * n);
}

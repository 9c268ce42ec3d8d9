// A 2-D convolution with no shared memory. Promotion stages the mask, and the image with its halo.
#include "support.h"

// copylift: promote
__global__ void convolve(const float *image, const float *mask, float *out, int width, int height, int radius)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height)
        return;
    float sum = 0.0f;
    for (int i = -radius; i <= radius; i++)
        for (int j = -radius; j <= radius; j++)
            if (y + i >= 0 && y + i < height && x + j >= 0 && x + j < width)
                sum += image[(y + i) * width + x + j] * mask[(i + radius) * (2 * radius + 1) + j + radius];
    out[y * width + x] = sum;
}

int main()
{
    const int width = 28, height = 24, radius = 4, side = 2 * radius + 1;
    float *out = device_numbers<float>(width * height, 3);
    const dim3 block(16, 16), grid((width + 15) / 16, (height + 15) / 16);
    convolve<<<grid, block>>>(device_numbers<float>(width * height, 1), device_numbers<float>(side * side, 2), out, width,
                              height, radius);
    return print_checksum(out, width * height);
}

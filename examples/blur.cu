// No tile loop, but a halo under conditions. Plain code waits for each load in turn; the copies are all in flight.
#include "support.h"

constexpr int WIDTH = 128, RADIUS = 2;

__global__ void blur(const float *signal, float *blurred, int length)
{
    __shared__ float window[WIDTH + 2 * RADIUS];
    const int t = threadIdx.x, i = blockIdx.x * WIDTH + t;
    window[t + RADIUS] = signal[min(i, length - 1)];
    if (t < RADIUS) {
        window[t] = signal[max(i - RADIUS, 0)];
        window[t + RADIUS + WIDTH] = signal[min(i + WIDTH, length - 1)];
    }
    __syncthreads();

    float sum = 0;
    for (int offset = 0; offset <= 2 * RADIUS; offset++)
        sum += window[t + offset];
    if (i < length)
        blurred[i] = sum;
}

int main()
{
    const int length = 300;
    float *signal = device_numbers<float>(length, 1), *blurred = device_numbers<float>(length, 2);
    blur<<<(length + WIDTH - 1) / WIDTH, WIDTH>>>(signal, blurred, length);
    return print_checksum(blurred, length);
}

// A long FIR filter with no shared memory: the block shares each weight, and a window of the signal.
#include "support.h"

constexpr int THREADS = 256;

// copylift: promote
__global__ void fir(const float *signal, const float *weights, float *out, int n, int taps)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    float sum = 0;
    for (int k = 0; k < taps; k++)
        sum += weights[k] * signal[i + k];
    out[i] = sum;
}

int main()
{
    const int n = SIZE(1 << 22, 512), taps = SIZE(1024, 320);
    float *signal = device_numbers<float>(n + taps - 1, 1), *weights = device_numbers<float>(taps, 2);
    float *out = device_numbers<float>(n, 3);
    fir<<<n / THREADS, THREADS>>>(signal, weights, out, n, taps);
    return print_checksum(out, n);
}

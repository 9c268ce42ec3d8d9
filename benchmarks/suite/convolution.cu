// A direct 3x3 convolution with zero padding: one input channel a trip, 8 output channels a thread.
#include "support.h"

constexpr int T = 16, SIDE = T + 2, FILTERS = 8, TAPS = 9;

// `weights` is [input channel][output channel][3][3].
__global__ void convolve(const float *in, const float *weights, float *out, int n, int channels)
{
    __shared__ float patch[SIDE][SIDE], taps[FILTERS * TAPS];
    const int tx = threadIdx.x, ty = threadIdx.y, tid = ty * T + tx;
    const int x0 = blockIdx.x * T, y0 = blockIdx.y * T, f0 = blockIdx.z * FILTERS;
    float acc[FILTERS] = {};
    for (int c = 0; c < channels; c++) {
        for (int i = tid; i < SIDE * SIDE; i += T * T) {
            const int x = x0 + i % SIDE - 1, y = y0 + i / SIDE - 1;
            patch[i / SIDE][i % SIDE] = x >= 0 && x < n && y >= 0 && y < n ? in[(c * n + y) * n + x] : 0.0f;
        }
        if (tid < FILTERS * TAPS)
            taps[tid] = weights[(c * channels + f0) * TAPS + tid];
        __syncthreads();
        for (int f = 0; f < FILTERS; f++)
            for (int t = 0; t < TAPS; t++)
                acc[f] += patch[ty + t / 3][tx + t % 3] * taps[f * TAPS + t];
        __syncthreads();
    }
    for (int f = 0; f < FILTERS; f++)
        out[((f0 + f) * n + y0 + ty) * n + x0 + tx] = acc[f];
}

int main()
{
    const int n = SIZE(224, 32), channels = SIZE(128, 8);
    float *in = device_numbers<float>(channels * n * n, 1);
    float *weights = device_numbers<float>(channels * channels * TAPS, 2);
    float *out = device_numbers<float>(channels * n * n, 3);
    convolve<<<dim3(n / T, n / T, channels / FILTERS), dim3(T, T)>>>(in, weights, out, n, channels);
    return print_checksum(out, channels * n * n);
}

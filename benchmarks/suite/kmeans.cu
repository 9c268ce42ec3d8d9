// The assignment step of k-means: a point a thread, against tiles of centres.
#include "support.h"

constexpr int DIMS = 16, CENTRES = 16, THREADS = 128;

// `points` is [dimension][point] and `centres` is [centre][dimension].
__global__ void assign(const float *points, const float *centres, float *labels, int n, int k)
{
    __shared__ float tile[CENTRES][DIMS];
    const int self = blockIdx.x * THREADS + threadIdx.x;
    float point[DIMS], least = 3e38f;
    int nearest = 0;
    for (int d = 0; d < DIMS; d++)
        point[d] = points[d * n + self];
    for (int c0 = 0; c0 < k; c0 += CENTRES) {
        for (int i = threadIdx.x; i < CENTRES * DIMS; i += THREADS)
            tile[i / DIMS][i % DIMS] = centres[c0 * DIMS + i];
        __syncthreads();
#pragma unroll 4
        for (int c = 0; c < CENTRES; c++) {
            float distance = 0;
            for (int d = 0; d < DIMS; d++)
                distance += (point[d] - tile[c][d]) * (point[d] - tile[c][d]);
            if (distance < least)
                least = distance, nearest = c0 + c;
        }
        __syncthreads();
    }
    labels[self] = nearest;
}

int main()
{
    const int n = SIZE(1 << 20, 256), k = SIZE(1024, 80);
    float *points = device_numbers<float>(DIMS * n, 1), *centres = device_numbers<float>(k * DIMS, 2);
    float *labels = device_numbers<float>(n, 3);
    assign<<<n / THREADS, THREADS>>>(points, centres, labels, n, k);
    return print_checksum(labels, n);
}

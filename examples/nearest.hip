// Each query's distance to its nearest point. The lanes of a wave already fill consecutive slots of 16 bytes, so on
// gfx950 the copy stays as it is written. The comment asks for three stages, whose waits are counted.
#include "support.h"

constexpr int BLOCK = 256;

__global__ __launch_bounds__(BLOCK) void nearest(const float4 *points, int count, const float4 *queries, float *distances)
{
    __shared__ float4 batch[BLOCK];
    const float4 query = queries[blockIdx.x * BLOCK + threadIdx.x];
    float best = 1e30f;
    // copylift: stages=3
    for (int first = 0; first < count; first += BLOCK) {
        batch[threadIdx.x] = points[first + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int i = 0; i < BLOCK; i++) {
            const float dx = batch[i].x - query.x, dy = batch[i].y - query.y, dz = batch[i].z - query.z;
            best = fminf(best, dx * dx + dy * dy + dz * dz);
        }
        __syncthreads();
    }
    distances[blockIdx.x * BLOCK + threadIdx.x] = best;
}

int main()
{
    const int count = 5 * BLOCK;
    const auto *points = reinterpret_cast<float4 *>(device_numbers<float>(4 * count, 1));
    const auto *queries = reinterpret_cast<float4 *>(device_numbers<float>(4 * BLOCK, 2));
    float *distances = device_numbers<float>(BLOCK, 3);
    nearest<<<1, BLOCK>>>(points, count, queries, distances);
    return print_checksum(distances, BLOCK);
}

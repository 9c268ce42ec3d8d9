// All-pairs gravity, a tile of bodies at a time. Bound by compute.
#include "support.h"

constexpr int THREADS = 256;

__global__ void accelerate(const float4 *bodies, float4 *out, int n)
{
    __shared__ float4 tile[THREADS];
    const int self = blockIdx.x * THREADS + threadIdx.x;
    const float4 me = bodies[self];
    float ax = 0, ay = 0, az = 0;
    for (int j0 = 0; j0 < n; j0 += THREADS) {
        tile[threadIdx.x] = bodies[j0 + threadIdx.x];
        __syncthreads();
#pragma unroll 8
        for (int j = 0; j < THREADS; j++) {
            const float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 0.5f);
            const float pull = tile[j].w * inverse * inverse * inverse;
            ax += dx * pull, ay += dy * pull, az += dz * pull;
        }
        __syncthreads();
    }
    out[self] = make_float4(ax, ay, az, 0);
}

int main()
{
    const int n = SIZE(65536, 768);
    float *bodies = device_numbers<float>(4 * n, 1), *out = device_numbers<float>(4 * n, 2);
    accelerate<<<n / THREADS, THREADS>>>((const float4 *)bodies, (float4 *)out, n);
    return print_checksum(out, 4 * n);
}

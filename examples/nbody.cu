// Bodies staged in dynamic shared memory. The stages need more bytes, so the kernel gets a second entry point.
#include "support.h"

__global__ void potentials(const float4 *bodies, int count, float *potential)
{
    extern __shared__ float4 others[];
    const int me = blockIdx.x * blockDim.x + threadIdx.x;
    const float4 mine = bodies[min(me, count - 1)];
    float sum = 0;
    for (int first = 0; first < count; first += blockDim.x) {
        const int other = first + threadIdx.x;
        others[threadIdx.x] = other < count ? bodies[other] : make_float4(0, 0, 0, 0);
        __syncthreads();
        for (unsigned i = 0; i < blockDim.x; i++) {
            const float dx = others[i].x - mine.x, dy = others[i].y - mine.y, dz = others[i].z - mine.z;
            sum += others[i].w * (dx * dx + dy * dy + dz * dz);
        }
        __syncthreads();
    }
    if (me < count)
        potential[me] = sum;
}

int main()
{
    const int count = 150, threads = 64;
    const float4 *bodies = reinterpret_cast<float4 *>(device_numbers<float>(4 * count, 1));
    float *potential = device_numbers<float>(count, 2);
    potentials<<<(count + threads - 1) / threads, threads, threads * sizeof(float4)>>>(bodies, count, potential);
    return print_checksum(potential, count);
}

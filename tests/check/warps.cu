// Barriers that part of the block misses, and code that counts on a warp's lock step.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void under_guard(float *data)
{
    if (threadIdx.x < 64) {
        data[threadIdx.x] = 0;
        __syncthreads(); // definite divergent-barrier
    }
    data[threadIdx.x + 1] = 1;
}

__global__ void uneven_trips(float *data)
{
    for (int i = threadIdx.x; i < 200; i += 128) {
        data[i] = 0;
        __syncthreads(); // definite divergent-barrier
    }
}

__global__ void some_break(float *data)
{
    for (int i = 0; i < 4; i++) {
        __syncthreads(); // definite divergent-barrier
        if (threadIdx.x == i)
            break;
        data[threadIdx.x] += 1;
    }
}

__device__ void leave_early(float *data)
{
    if (threadIdx.x > 9)
        return;
    __syncthreads(); // definite divergent-barrier
    data[threadIdx.x] = 0;
}

__global__ void helper_returns(float *data)
{
    leave_early(data);
    data[threadIdx.x + 1] = 1;
}

__global__ void guard_on_data(float *data)
{
    if (data[threadIdx.x] > 0)
        __syncthreads(); // possible divergent-barrier
    data[threadIdx.x + 1] = 1;
}

__global__ void threads_exit(float *data, int n)
{
    if (threadIdx.x >= n)
        return;
    data[threadIdx.x] = 0;
    __syncthreads(); // note barrier-after-exit
    data[threadIdx.x + 1] += 1;
}

__global__ void lock_step(const float *in, float *out)
{
    __shared__ volatile float s[128];
    s[threadIdx.x] = in[threadIdx.x];
    out[threadIdx.x] = s[threadIdx.x ^ 1]; // definite warp-synchronous
}

__global__ void warp_barrier_too_narrow(const float *in, float *out)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    out[threadIdx.x] = s[threadIdx.x ^ 32]; // definite read-after-write
}

constexpr int QUAD = 4;

__global__ void tile_too_narrow(const float *in, float *out)
{
    __shared__ float s[128];
    s[threadIdx.x] = in[threadIdx.x];
    cg::tiled_partition<QUAD>(cg::this_thread_block()).sync();
    out[threadIdx.x] = s[threadIdx.x ^ 4]; // definite warp-synchronous
}

void launch(float *f)
{
    under_guard<<<1, 128>>>(f);
    uneven_trips<<<1, 128>>>(f);
    some_break<<<1, 128>>>(f);
    helper_returns<<<1, 128>>>(f);
    lock_step<<<1, 128>>>(f, f);
    warp_barrier_too_narrow<<<1, 128>>>(f, f);
    tile_too_narrow<<<1, 128>>>(f, f);
}

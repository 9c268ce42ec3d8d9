// Kernels that only index sets by thread show to be free of races. Most have no launch, so their shape is unknown.
#include <cooperative_groups.h>

namespace cg = cooperative_groups;

__global__ void own_element(const float *in, float *out, int n)
{
    extern __shared__ float s[];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        s[i] = in[i];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[i] = s[i] * s[i];
}

__global__ void disjoint_halves(const float *in, float *out)
{
    extern __shared__ float s[];
    s[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    s[blockDim.x + threadIdx.x] = s[blockDim.x - 1 - threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = s[2 * blockDim.x - 1 - threadIdx.x];
}

__global__ void tree_barrier_first(const float *in, float *out)
{
    extern __shared__ float s[];
    const unsigned t = threadIdx.x;
    s[t] = in[t];
    for (unsigned stride = blockDim.x / 2; stride > 0; stride >>= 1) {
        __syncthreads();
        if (t < stride)
            s[t] += s[t + stride];
    }
    if (t == 0)
        *out = s[0];
}

__global__ void tree_interleaved(const float *in, float *out)
{
    extern __shared__ float s[];
    const unsigned t = threadIdx.x;
    s[t] = in[t];
    __syncthreads();
    for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
        if (t % (2 * stride) == 0)
            s[t] += s[t + stride];
        __syncthreads();
    }
    out[t] = s[0];
}

__global__ void scan_up_and_down(float *data, int n)
{
    extern __shared__ float s[];
    const int t = threadIdx.x;
    int offset = 1;
    s[2 * t] = data[2 * t];
    s[2 * t + 1] = data[2 * t + 1];
    for (int d = n >> 1; d > 0; d >>= 1) {
        __syncthreads();
        if (t < d)
            s[offset * (2 * t + 2) - 1] += s[offset * (2 * t + 1) - 1];
        offset *= 2;
    }
    __syncthreads();
    for (int d = 1; d < n; d *= 2) {
        offset >>= 1;
        if (t < d && offset > 0) {
            const int a = offset * (2 * t + 1) - 1, b = offset * (2 * t + 2) - 1;
            const float left = s[a];
            s[a] = s[b];
            s[b] += left;
        }
        __syncthreads();
    }
    data[t] = s[t];
}

__global__ void scan_two_buffers(float *data)
{
    extern __shared__ float s[];
    const int t = threadIdx.x, n = blockDim.x;
    int to = 0, from = 1;
    s[t] = data[t];
    __syncthreads();
    for (int offset = 1; offset < n; offset *= 2) {
        to = 1 - to;
        from = 1 - to;
        s[to * n + t] = s[from * n + t] + (t >= offset ? s[from * n + t - offset] : 0);
        __syncthreads();
    }
    data[t] = s[to * n + t];
}

__global__ void red_black(float *data, int sweeps)
{
    __shared__ float s[18][18];
    const int x = threadIdx.x + 1, y = threadIdx.y + 1;
    s[y][x] = data[y * 18 + x];
    __syncthreads();
    for (int sweep = 0; sweep < sweeps; sweep++) {
        if ((x + y + sweep) % 2 == 0)
            s[y][x] = (s[y - 1][x] + s[y + 1][x] + s[y][x - 1] + s[y][x + 1]) / 4;
        __syncthreads();
    }
    data[y * 18 + x] = s[y][x];
}

__global__ void swapped_pointers(float *data, int steps)
{
    __shared__ float a[256], b[256];
    float *from = a, *to = b;
    from[threadIdx.x] = data[threadIdx.x];
    for (int step = 0; step < steps; step++) {
        __syncthreads();
        to[threadIdx.x] = from[(threadIdx.x + 1) % 256];
        float *old = from;
        from = to;
        to = old;
    }
}

__global__ void ping_pong(const float *in, float *out, int n)
{
    __shared__ float s[2][64];
    int side = 0;
    for (int i = 0; i < n; i++) {
        s[side][threadIdx.x] = in[i * 64 + threadIdx.x];
        __syncthreads();
        out[i * 64 + threadIdx.x] = s[side][63 - threadIdx.x];
        side ^= 1;
    }
}

__global__ void histogram(const int *in, int *out)
{
    __shared__ int bins[64];
    if (threadIdx.x < 64)
        bins[threadIdx.x] = 0;
    __syncthreads();
    atomicAdd(&bins[in[threadIdx.x] & 63], 1);
    atomicMax(&bins[0], 1);
    __syncthreads();
    out[threadIdx.x] = bins[threadIdx.x % 64];
}

__global__ void within_warp(const float *in, float *out)
{
    __shared__ float s[256];
    s[threadIdx.x] = in[threadIdx.x];
    __syncwarp();
    out[threadIdx.x] = s[threadIdx.x ^ 31];
}

__global__ void within_tile(const float *in, float *out)
{
    __shared__ float s[256];
    const cg::thread_block block = cg::this_thread_block();
    const cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    s[block.thread_rank()] = in[block.thread_rank()];
    tile.sync();
    out[block.thread_rank()] = s[block.thread_rank() ^ 7];
}

__global__ void one_condition_twice(const float *in, float *out, int staged)
{
    __shared__ float s[256];
    if (staged)
        s[threadIdx.x] = in[threadIdx.x];
    if (staged)
        __syncthreads();
    out[threadIdx.x] = s[0];
}

__global__ void all_write_one_value(const float *in, float *out)
{
    __shared__ float row[32];
    row[threadIdx.x % 32] = in[threadIdx.x % 32];
    __syncthreads();
    out[threadIdx.x] = row[0];
}

__global__ void bitonic(int *data)
{
    __shared__ int s[128];
    const unsigned t = threadIdx.x;
    s[t] = data[t];
    __syncthreads();
    for (unsigned size = 2; size <= 128; size *= 2) {
        for (unsigned distance = size / 2; distance > 0; distance /= 2) {
            const unsigned partner = t ^ distance;
            if (partner > t && (s[t] > s[partner]) == ((t & size) == 0)) {
                const int mine = s[t];
                s[t] = s[partner];
                s[partner] = mine;
            }
            __syncthreads();
        }
    }
    data[t] = s[t];
}

// Every thread makes four trips, although each tests a counter of its own.
__global__ void equal_trip_counts(const float *in, float *out)
{
    __shared__ float s[64];
    for (int i = threadIdx.x; i < 256; i += 64) {
        s[threadIdx.x] = in[i];
        __syncthreads();
        out[i] = s[63 - threadIdx.x];
        __syncthreads();
    }
}

void launch(float *f, int *i)
{
    red_black<<<1, dim3(16, 16)>>>(f, 4);
    within_tile<<<1, 256>>>(f, f);
    bitonic<<<1, 128>>>(i);
    equal_trip_counts<<<1, 64>>>(f, f);
}

__global__ void one_result_for_each_warp(const float *in, float *out)
{
    __shared__ float sums[32];
    const cg::thread_block_tile<32> warp = cg::tiled_partition<32>(cg::this_thread_block());
    sums[warp.meta_group_rank()] = warp.any(in[threadIdx.x] > 0);
    __syncthreads();
    out[threadIdx.x] = sums[0];
}

__global__ void short_products(float *data)
{
    extern __shared__ float s[];
    s[__mul24(threadIdx.x, 3)] = data[threadIdx.x];
    data[threadIdx.x] = s[__umul24(threadIdx.x, 3) + 1];
}

__global__ void strided_pairs(int *data)
{
    __shared__ int s[2048];
    for (unsigned stride = 1024; stride > 0; stride >>= 1) {
        const unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
        s[at] += s[at + stride];
        __syncthreads();
    }
    data[threadIdx.x] = s[0];
}

// Only the arm that is compiled counts.
__global__ void configured(float *data)
{
    __shared__ float s[1024];
#ifdef MIRROR
    int at = 1023 - threadIdx.x;
#else
    int at = threadIdx.x;
#endif
    s[threadIdx.x] = data[threadIdx.x];
    data[threadIdx.x] = s[at];
}

// No launch shows the block. A thread index that is read and never used says nothing of its shape.
__global__ void unused_index(const float *in, float *out)
{
    __shared__ float s[1024];
    const int x = threadIdx.x, y = threadIdx.y;
    s[x] = in[x];
    s[x] *= 2;
    out[x] = s[x];
}

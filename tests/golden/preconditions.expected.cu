// Copies that are sound only beside a test of the arguments, a barrier after a volatile store, or a second load.
// RUN: --all
#include "harness.h"
#include <copylift/async.h>

// With a small `half`, two threads store one value to one slot.
static __global__ void halves(const float *a, float *out, int half)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32) && half >= int(blockDim.x);
    extern __shared__ float s[];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    if (!(lifted && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[c]; })))) {
        s[threadIdx.x] = a[threadIdx.x];
    }
    copylift::copy_async_if(lifted, s[threadIdx.x + half], a[threadIdx.x + half]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 + half - threadIdx.x];
}

static __global__ void volatile_tiles(const float *a, float *out, int n)
{
    volatile __shared__ __align__(16) float s_stages[2][64];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &s = s_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} stages [async-{{.*}}]
            copylift::copy_async(copylift::without_volatile(s[threadIdx.x]), &a[k + threadIdx.x],
                k + threadIdx.x < n, 1.0f);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto &s = s_stages[pipe.current_stage()];
        sum += s[63 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

static __global__ void volatile_in_a_warp(const float *a, float *out)
{
    volatile __shared__ float s[32];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} no barrier in between [volatile]
    s[threadIdx.x] = a[threadIdx.x];
    __syncwarp();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

static __global__ void reused(const float *a, float *out)
{
    __shared__ float s[33];
    const float mine = a[threadIdx.x];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    copylift::copy_async(s[threadIdx.x + 1], a[threadIdx.x]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = mine - s[32 - threadIdx.x];
}

static __global__ void reused_and_overwritten(float *a)
{
    __shared__ float s[33];
    const float mine = a[threadIdx.x];
    a[threadIdx.x] = mine + 1;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [source-may-be-written]
    s[threadIdx.x + 1] = mine;
    __syncthreads();
    a[32 + threadIdx.x] = s[32 - threadIdx.x];
}

// Each iteration sets `slot` back, so the slots are the same every time.
static __global__ void restored(const float *a, float *out, int trips)
{
    __shared__ __align__(16) float s_stages[3][100];
    int slot = threadIdx.x;
    float sum = 0;
    copylift::pipeline<3> pipe;
    auto slot_ahead = slot;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &slot = slot_ahead;
        auto &k = k_ahead;
        if (k < trips) {
            auto &s = s_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<32>(
                    copylift::make_tile<1, 100>(&s[0], [&](int, int c) { return &a[100 * k + c]; }))) {
                while (slot < 100) {
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-{{.*}}]
                    s[slot] = a[100 * k + slot];
                    slot += 32;
                }
            }
            slot = threadIdx.x;
            k++;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    for (int k = 0; k < trips; k++) {
        slot = threadIdx.x;
        copylift::wait_groups<1>();
        __syncthreads();
        prefetch();
        auto &s = s_stages[pipe.current_stage()];
        sum += s[99 - 3 * slot];
    }
    out[threadIdx.x] = sum;
}

// Its launch is unseen, so the block's height is guessed from the stride.
__global__ void strided_rows(const float *a, float *out)
{
    __shared__ float s[16][17];
    for (int i = 0; i < 16; i += 4)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-{{.*}}]
        copylift::copy_async(s[threadIdx.y + i][threadIdx.x], a[(threadIdx.y + i) * 16 + threadIdx.x]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * 16 + threadIdx.x] = s[threadIdx.x][threadIdx.y];
}

// Only the launch's width is known.
__global__ void __launch_bounds__(1024) rows_of_warps(const float *a, float *out)
{
    extern __shared__ float s[];
    const int slot = (threadIdx.y << 5) + threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[slot], a[slot]);
    copylift::wait_all();
    __syncthreads();
    out[slot] = s[slot ^ 1];
}

// The guard says that the block is wider than the tile, so that is not guessed to be its width.
__global__ void __launch_bounds__(1024) narrow_tile(const float *a, float *out)
{
    __shared__ float s[32];
    if (threadIdx.x < 32)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(s[threadIdx.x], a[threadIdx.x]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[threadIdx.x / 2];
}

// With a small pitch the rows overlap, and every slot gets the value of its own index.
__global__ void __launch_bounds__(1024) pitched(const float *a, float *out, unsigned pitch)
{
    extern __shared__ float s[];
    const unsigned row = threadIdx.y * pitch;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-element]
    copylift::copy_async(s[row + threadIdx.x + 1], a[row + threadIdx.x + 1]);
    if (threadIdx.x == 0)
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-element]
        copylift::copy_async(s[row], a[row]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * blockDim.x + threadIdx.x] = s[row + threadIdx.x];
}

__global__ void two_each(const float *a, float *out, int size)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32) && size >= 2 * int(blockDim.x);
    extern __shared__ float s[];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-{{.*}}]
    if (!(lifted && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[c]; })))) {
        s[threadIdx.x] = a[threadIdx.x];
    }
    copylift::copy_async_if(lifted, s[threadIdx.x + (size >> 1)], a[threadIdx.x + (size >> 1)]);
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = s[31 - threadIdx.x];
}

// Only its indices tell that a block has 32 threads.
__global__ void guessed(const float *a, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) float s[64];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tile]
    if (!(lifted && copylift::try_load_tiles<32>(
            copylift::make_tile<1, 32>(&s[0], [&](int, unsigned c) { return &a[blockIdx.x * 64 + c]; }),
            copylift::make_tile<1, 32>(&s[32], [&](int, unsigned c) { return &a[blockIdx.x * 64 + c + 32]; })))) {
        s[threadIdx.x] = a[blockIdx.x * 64 + threadIdx.x];
        s[threadIdx.x + 32] = a[blockIdx.x * 64 + threadIdx.x + 32];
    }
    copylift::wait_all();
    __syncthreads();
    out[blockIdx.x * 32 + threadIdx.x] = s[threadIdx.x ^ 1] + s[32 + (threadIdx.x ^ 1)];
}

int main()
{
    for (unsigned width : {16, 32}) {
        for (unsigned pitch : {width + 1, width, 5u})
            pitched<<<1, dim3(width, 3), 100 * sizeof(float)>>>(numbers<float>(100), numbers<float>(96), pitch);
        two_each<<<1, 32, 64 * sizeof(float)>>>(numbers<float>(64), numbers<float>(32), 2 * width);
        guessed<<<2, width>>>(numbers<float>(128), numbers<float>(64));
    }
    for (int half : {32, 8})
        halves<<<1, 32, 64 * sizeof(float)>>>(numbers<float>(64), numbers<float>(32), half);
    volatile_tiles<<<1, 64>>>(numbers<float>(200), numbers<float>(64), 200);
    volatile_in_a_warp<<<1, 32>>>(numbers<float>(32), numbers<float>(32));
    reused<<<1, 32>>>(numbers<float>(32), numbers<float>(32));
    reused_and_overwritten<<<1, 32>>>(numbers<float>(64));
    restored<<<1, 32>>>(numbers<float>(400), numbers<float>(32), 4);
    auto *kernel = strided_rows;
    kernel<<<1, dim3(16, 4)>>>(numbers<float>(256), numbers<float>(64));
    auto *unseen = rows_of_warps;
    for (int rows : {1, 3})
        rows_of_warps<<<1, dim3(32, rows), 96 * sizeof(float)>>>(numbers<float>(96), numbers<float>(96));
    unseen<<<1, dim3(16, 2), 96 * sizeof(float)>>>(numbers<float>(96), numbers<float>(96));
    unseen = narrow_tile;
    unseen<<<1, 64>>>(numbers<float>(32), numbers<float>(64));
    return finish();
}

// Layouts for cp.async and plain copies: padding where subscripts stay in their rows, else a view.
// RUN: --layout auto
#include "harness.h"
#include <copylift/async.h>

#define TILE 32

__global__ void transpose(const float *in, float *out, int n)
{
    // The shared layout changes only where this holds.
    constexpr bool proved = copylift::gate<TILE == 32>::is_open;
    // CHECK: :[[@LINE+1]]:22: remark: 'tile' is now padded by 4 bytes: {{.*}} to 0 [layout]
    __shared__ float tile_storage[TILE][TILE + (proved ? 1 : 0)];
    const auto tile = copylift::padded_view<TILE, proved ? 1 : 0>(tile_storage);
    const int x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    for (int j = 0; j < TILE; j += 8)
        tile[threadIdx.y + j][threadIdx.x] = in[(y + j) * n + x];
    __syncthreads();
    for (int j = 0; j < TILE; j += 8)
        out[(blockIdx.x * TILE + threadIdx.y + j) * n + blockIdx.y * TILE + threadIdx.x] = tile[threadIdx.x][threadIdx.y + j];
}

// The prefetch keeps its 16-byte copies. Only one of the tiles has conflicts.
template <class T> __global__ void __launch_bounds__(1024) rows_by_rows(const T *a, const T *b, T *c, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<copylift::same_type<T, float>()>::is_open;
    constexpr int stages = proved ? 2 : 1;
    // CHECK: :[[@LINE+1]]:30: remark: 'bs' is now padded by 16 bytes
    __shared__ __align__(16) T as_stages[stages][32][32], bs_stages[stages][32][32 + (proved ? 4 : 0)];
    const int tx = threadIdx.x, ty = threadIdx.y;
    T sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < n) {
            auto &as = as_stages[pipe.current_stage()];
            const auto bs = copylift::padded_view<32, proved ? 4 : 0>(bs_stages[pipe.current_stage()]);
            if (!(proved && copylift::try_load_tiles<32, 32>(
                    copylift::make_tile<32, 32>(&as[0][0], [&](int row, int col) { return &a[row * n + k + col]; }),
                    copylift::make_tile<32, 32, 36>(&bs[0][0], [&](int row, int col) { return &b[row * n + k + col]; })))) {
                as[ty][tx] = a[ty * n + k + tx];
                // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time, 2 stages [async-tile]
                bs[ty][tx] = b[ty * n + k + tx];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < n; k += 32) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 32);
        auto &as = as_stages[pipe.current_stage()];
        const auto bs = copylift::padded_view<32, proved ? 4 : 0>(bs_stages[pipe.current_stage()]);
        for (int i = 0; i < 32; i++)
            sum += as[ty][i] * bs[tx][i];
    }
    c[ty * 32 + tx] = sum;
}

// One subscript, and vectors on the way in. Padding would cost a resident block.
__global__ void flat(const float *in, int trips, float *out)
{
    // CHECK: :[[@LINE+1]]:36: remark: 'block' is now swizzled by 128 bytes
    __shared__ __align__(16) float block_storage[64 * 32];
    const auto block = copylift::swizzled_view<32, 4, 1, 8>(block_storage);
    float sum = 0;
    for (int k = 0; k < trips; k++) {
        for (int i = threadIdx.x * 4; i < 64 * 32; i += 64 * 4)
            copylift::copy_async(reinterpret_cast<float4 *>(&block[i])[0],
                reinterpret_cast<const float4 *>(&in[k * 64 * 32 + i])[0]);
        copylift::wait_all();
        __syncthreads();
        for (int i = 0; i < 32; i++)
            sum += block[threadIdx.x * 32 + i];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The second subscript runs on into later rows, so longer rows alone would change what it means.
__global__ void past_the_row(const int *in, int *out)
{
    // CHECK: :[[@LINE+1]]:20: remark: 'cells' is now padded
    __shared__ int cells_storage[32][32 + 1];
    const auto cells = copylift::padded_view<32, 1>(cells_storage);
    for (int i = threadIdx.x; i < 1024; i += 64)
        cells[0][i] = in[i] + 1;
    __syncthreads();
    atomicAdd(&cells[threadIdx.x % 32][threadIdx.x / 32], 1);
    __syncthreads();
    out[threadIdx.x] = cells[threadIdx.x % 32][1];
}

__device__ float column_sum(const float *first)
{
    return first[0] + first[1];
}

__global__ void kept(const float *in, const int *where, float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:22: remark: 'passed' is now padded by 4 bytes
    __shared__ float passed[32][32 + 1];
    // CHECK-DAG: :[[@LINE+1]]:22: remark: 'measured' keeps its layout: it is named without all of its subscripts
    __shared__ float measured[32][32];
    // CHECK-DAG: :[[@LINE+1]]:22: remark: 'compared' keeps its layout: it is reached by more than its subscripts
    __shared__ float compared[32][32];
    // CHECK-DAG: :[[@LINE+1]]:22: remark: 'looked_up' keeps its layout: the banks of an access are known only at run time
    __shared__ float looked_up[32][32];
    const int t = threadIdx.x;
    for (int i = 0; i < 32; i++)
        passed[t][i] = measured[t][i] = compared[t][i] = looked_up[t][i] = in[i] + t;
    __syncthreads();
    out[t] = column_sum(&passed[t][0]) + measured[t][1] * sizeof(measured) + (&compared[t][0] - &compared[0][0]) +
             looked_up[where[t] % 32][0];
}

int main()
{
    transpose<<<dim3(2, 2), dim3(TILE, 8)>>>(numbers<float>(64 * 64), numbers<float>(64 * 64), 64);
    for (int offset : {0, 1})
        rows_by_rows<<<1, dim3(32, 32)>>>(numbers<float>(32 * 96, offset), numbers<float>(32 * 96), numbers<float>(1024), 96);
    flat<<<1, 64>>>(numbers<float>(3 * 64 * 32), 3, numbers<float>(64));
    past_the_row<<<1, 64>>>(numbers<int>(1024), numbers<int>(64));
    kept<<<1, 32>>>(numbers<float>(32), numbers<int>(32), numbers<float>(32));
    return finish();
}

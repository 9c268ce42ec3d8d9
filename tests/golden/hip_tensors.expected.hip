// The Tensor Data Mover: every rank, bounds, padding, and what a descriptor cannot say.
// RUN: --all --target gfx1250,gfx950
#include "harness.h"
#include <copylift/async.h>

// EXECUTES: line tensor_load_1d tensor_store_1d
__global__ void line(const double *__restrict__ in, int count, double *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(32);
    __shared__ __align__(16) double before[32], after[32];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tensor]
    if (lifted) {
        copylift::load_tensors<32>(
            copylift::make_tile<1, 32>(&before[0], [&](int, int c) { return &in[c]; })
                .only_where([&](int, int c) { return c < count; }, 0));
    } else {
        before[t] = t < count ? in[t] : 0;
    }
    copylift::wait_all();
    __syncthreads();
    after[31 - t] = before[t] + 1;
    __syncthreads();
    if (lifted && copylift::moves_tensors) {
        copylift::store_tensor<32>(
            copylift::make_tile<1, 32>(&after[0], [&](int, int c) { return &out[c]; })
                .only_where([&](int, int c) { return c < count; }));
    } else {
        if (t < count)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
            out[t] = after[t];
    }
    copylift::wait_tensor_stores();
}

// A plane of a volume, so the rank is reduced.
// EXECUTES: padded tensor_load_2d tensor_store_2d
__global__ void padded(const float *__restrict__ in, int width, int height, int pitch, int planes, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(16, 8);
    __shared__ __align__(16) float before_stages[2][8][20], after[8][17];
    const int x = threadIdx.x, y = threadIdx.y;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int z) {
        if (z < planes) {
            auto &before = before_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 2 stages [async-tensor]
            if (lifted) {
                copylift::load_tensors<16, 8>(
                    copylift::make_tile<8, 16, 20>(&before[0][0],
                        [&](int r, int c) { return &in[(z * height + r) * pitch + c]; })
                        .only_where([&](int r, int c) { return c < width && r < height; }, 0.0f));
            } else {
                before[y][x] = x < width && y < height ? in[(z * height + y) * pitch + x] : 0.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int z = 0; z < planes; z++) {
        copylift::wait_groups<0>();
        copylift::wait_tensor_stores();
        __syncthreads();
        prefetch(z + 1);
        auto &before = before_stages[pipe.current_stage()];
        after[7 - y][15 - x] = before[y][x] + before[7 - y][x];
        copylift::wait_tensor_stores();
        __syncthreads();
        if (lifted && copylift::moves_tensors) {
            copylift::store_tensor<16, 8>(
                copylift::make_word_tile<8, 16, 17>(&after[0][0],
                    [&](int r, int c) { return &out[(z * height + r) * pitch + c]; })
                    .only_where([&](int r, int c) { return c < width && r < height; }));
        } else {
            if (x < width && y < height)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tensor]
                out[(z * height + y) * pitch + x] = after[y][x];
        }
    }
    copylift::wait_tensor_stores();
}

// EXECUTES: box_3d tensor_load_3d tensor_store_3d
__global__ void box_3d(const short *__restrict__ in, int w, int h, int d, short *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(8, 4, 3);
    __shared__ __align__(16) short before[3][4][8], after[3][4][8];
    const int x = threadIdx.x, y = threadIdx.y, z = threadIdx.z;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tensor]
    if (lifted) {
        copylift::load_tensors<8, 4, 3>(
            copylift::in_planes<4>(copylift::make_tile<12, 8>(&before[0][0][0],
                [&](int r, int c) { return &in[(r / 4 * h + r % 4) * w + c]; })
                .only_where([&](int r, int c) { return c < w && r % 4 < h && r / 4 < d; }, 0)));
    } else {
        before[z][y][x] = x < w && y < h && z < d ? in[(z * h + y) * w + x] : 0;
    }
    copylift::wait_all();
    __syncthreads();
    after[z][y][x] = before[2 - z][3 - y][7 - x] + 1;
    __syncthreads();
    if (lifted && copylift::moves_tensors) {
        copylift::store_tensor<8, 4, 3>(
            copylift::in_planes<4>(copylift::make_tile<12, 8>(&after[0][0][0],
                [&](int r, int c) { return &out[(r / 4 * h + r % 4) * w + c]; })
                .only_where([&](int r, int c) { return c < w && r % 4 < h && r / 4 < d; })));
    } else {
        if (x < w && y < h && z < d)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
            out[(z * h + y) * w + x] = after[z][y][x];
    }
    copylift::wait_tensor_stores();
}

// EXECUTES: box_4d tensor_load_4d tensor_store_4d
__global__ void box_4d(const float *__restrict__ in, int n, int last, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(96);
    __shared__ __align__(16) float before[3][2][2][8], after[3][2][2][8];
    const int t = threadIdx.x, a = t / 32, b = t / 16 % 2, c = t / 8 % 2, x = t % 8;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tensor]
    if (lifted) {
        copylift::load_tensors<96>(
            copylift::in_planes<2, 4>(copylift::make_tile<12, 8>(&before[0][0][0][0],
                [&](int row, int col) { return &in[((row / 4 * n + row / 2 % 2) * n + row % 2) * n + col]; })
                .only_where([&](int row, int) { return row / 4 < last; }, 0.0f)));
    } else {
        before[a][b][c][x] = a < last ? in[((a * n + b) * n + c) * n + x] : 0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    after[a][b][c][x] = before[2 - a][c][b][7 - x] + 1;
    __syncthreads();
    if (lifted && copylift::moves_tensors) {
        copylift::store_tensor<96>(
            copylift::in_planes<2, 4>(copylift::make_tile<12, 8>(&after[0][0][0][0],
                [&](int row, int col) { return &out[((row / 4 * n + row / 2 % 2) * n + row % 2) * n + col]; })
                .only_where([&](int row, int) { return row / 4 < last; })));
    } else {
        if (a < last)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
            out[((a * n + b) * n + c) * n + x] = after[a][b][c][x];
    }
    copylift::wait_tensor_stores();
}

// EXECUTES: box_5d tensor_load_5d tensor_store_5d
__global__ void box_5d(const float *__restrict__ in, int n, int last, float *__restrict__ out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(96);
    __shared__ __align__(16) float before[3][2][2][2][4], after[3][2][2][2][4];
    const int t = threadIdx.x, a = t / 32, b = t / 16 % 2, c = t / 8 % 2, d = t / 4 % 2, x = t % 4;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tensor]
    if (lifted) {
        copylift::load_tensors<96>(
            copylift::in_planes<2, 4, 8>(copylift::make_tile<24, 4>(&before[0][0][0][0][0],
                [&](int row, int col) { return &in[(((row / 8 * n + row / 4 % 2) * n + row / 2 % 2) * n + row % 2) * n + col]; })
                .only_where([&](int row, int col) { return row / 8 < last && col < last; }, 0.0f)));
    } else {
        before[a][b][c][d][x] = a < last && x < last ? in[(((a * n + b) * n + c) * n + d) * n + x] : 0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    after[a][b][c][d][x] = before[2 - a][d][b][c][3 - x] + 1;
    __syncthreads();
    if (lifted && copylift::moves_tensors) {
        copylift::store_tensor<96>(
            copylift::in_planes<2, 4, 8>(copylift::make_tile<24, 4>(&after[0][0][0][0][0],
                [&](int row, int col) { return &out[(((row / 8 * n + row / 4 % 2) * n + row / 2 % 2) * n + row % 2) * n + col]; })
                .only_where([&](int row, int) { return row / 8 < last && row / 2 % 2 < last - 1; })));
    } else {
        if (a < last && c < last - 1)
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tensor]
            out[(((a * n + b) * n + c) * n + d) * n + x] = after[a][b][c][d][x];
    }
    copylift::wait_tensor_stores();
}

// At the left edge the origin is -1, and at the right the fill is not zero. With a negative pitch rows run backwards.
// EXECUTES: edges tensor_load_2d async_4
__global__ void edges(const float *in, int width, int pitch, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(16, 4);
    __shared__ __align__(16) float tile[4][16];
    const int x = blockIdx.x * 14 + threadIdx.x - 1, y = threadIdx.y;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} [async-tensor]
    if (lifted) {
        copylift::load_tensors<16, 4>(
            copylift::make_tile<4, 16>(&tile[0][0],
                [&](int r, unsigned c) { return &in[r * pitch + int(blockIdx.x * 14 + c - 1)]; })
                .only_where([&](int, unsigned c) { return int(blockIdx.x * 14 + c - 1) >= 0 && int(blockIdx.x * 14 + c - 1) < width; }, -0.0f));
    } else {
        tile[y][threadIdx.x] = x >= 0 && x < width ? in[y * pitch + x] : -0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    out[(blockIdx.x * 4 + y) * 16 + threadIdx.x] = tile[3 - y][15 - threadIdx.x];
}

__global__ void refused(const float *in, int pitch, int count, float *out)
{
    __shared__ __align__(16) float by_one[4][33], flat[4][32], wrapped[4][32];
    const int x = threadIdx.x, y = threadIdx.y;
    // CHECK: :[[@LINE+1]]:5: remark: not on the tensor rung: a descriptor pads only
    if (!copylift::try_load_tiles<32, 4>(
            copylift::make_word_tile<4, 32, 33>(&by_one[0][0],
                [&](int r, int c) { return &in[r * pitch + c]; }),
            copylift::make_tile<4, 32>(&flat[0][0], [&](int r, int c) { return &in[r * pitch + c]; })
                .only_where([&](int r, int c) { return r * pitch + c < count; }, 0.0f),
            copylift::make_tile<4, 32>(&wrapped[0][0], [&](int r, int c) { return &in[r * pitch + c]; })
                .only_where([&](int r, int) { return r * (count * 14316558u) < 1000u; }, 0.0f))) {
        by_one[y][x] = in[y * pitch + x];
        // CHECK: :[[@LINE+1]]:5: remark: not on the tensor rung: its guard is not the edge of a tensor
        flat[y][x] = y * pitch + x < count ? in[y * pitch + x] : 0.0f;
        // CHECK: :[[@LINE+1]]:5: remark: not on the tensor rung: its guard is not the edge of a tensor
        wrapped[y][x] = y * (count * 14316558u) < 1000u ? in[y * pitch + x] : 0.0f;
    }
    copylift::wait_all();
    __syncthreads();
    out[y * 32 + x] = wrapped[3 - y][x] + by_one[x % 4][y] + flat[3 - y][31 - x];
}

int main()
{
    for (int cut : {0, 1}) {
        line<<<1, 32>>>(numbers<double>(32 - cut), 32 - cut, numbers<double>(32));
        padded<<<1, dim3(16, 8)>>>(numbers<float>(3 * 8 * 19), 16 - cut, 8 - 3 * cut, 19, 3, numbers<float>(3 * 8 * 19));
        box_3d<<<1, dim3(8, 4, 3)>>>(numbers<short>(96), 8 - cut, 4 - cut, 3 - cut, numbers<short>(96));
        box_4d<<<1, 96>>>(numbers<float>(3 * 729), 9, 3 - cut, numbers<float>(3 * 729));
        box_5d<<<1, 96>>>(numbers<float>(3 * 625), 5, 4 - 2 * cut, numbers<float>(3 * 625));
        edges<<<3, dim3(16, 4)>>>(numbers<float>(4 * 40) + cut * 120, 40, cut ? -40 : 40, numbers<float>(192));
    }
    refused<<<1, dim3(32, 4)>>>(numbers<float>(4 * 36), 36, 100, numbers<float>(128));
    return finish();
}

// What keeps a rewrite's registers down: loops that stay rolled, copies in batches, and a bound for large blocks.
// RUN:
#include "harness.h"
#include <copylift/async.h>

// Only the first loop gets a pragma: the second has its own, and the third also reads.
__global__ void halos(const float *in, float *out, int planes)
{
    __shared__ __align__(16) float first_stages[2][70], second_stages[2][70], third_stages[2][70];
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int z) {
        if (z < planes) {
            auto &first = first_stages[pipe.current_stage()], &second = second_stages[pipe.current_stage()];
            #pragma unroll copylift::unrolled_copies
            for (int i = threadIdx.x; i < 70; i += 64)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-element]
                copylift::copy_async(first[i], in[z * 210 + 3 * i]);
            #pragma unroll 2
            for (int i = threadIdx.x; i < 70; i += 64)
                copylift::copy_async(second[i], in[z * 210 + 3 * i + 1]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<2> next_in;
    auto load_ahead = [&](int z) {
        if (z < planes) {
            unsigned nth = 0;
            #pragma unroll
            for (int i = threadIdx.x; next_in.has_room(nth) && (i < 70); i += 64, nth++) {
                next_in.load(in[z * 210 + 3 * i + 2], nth);
            }
        }
    };
    load_ahead(0);
    for (int z = 0; z < planes; z++) {
        auto &third = third_stages[pipe.free_stage()];
        unsigned nth = 0;
        for (int i = threadIdx.x; i < 70; i += 64, nth++) {
            third[i] = next_in.take(in[z * 210 + 3 * i + 2], nth);
            sum += in[i];
        }
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(z + 1);
        auto &first = first_stages[pipe.current_stage()], &second = second_stages[pipe.current_stage()];
        load_ahead(z + 1);
        sum += first[threadIdx.x + 6] + second[threadIdx.x + 3] * third[63 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

// Rounds of 32 runs: four of doubles, then two of shorts and two and a half of guarded floats.
// copylift: stages=2
__global__ void batches(const double *a, const short *b, const float *c, float *out, int pitch, int width)
{
    __shared__ __align__(16) double wide_stages[2][16][16];
    __shared__ __align__(16) short narrow_stages[2][32][16];
    __shared__ __align__(16) float guarded_stages[2][20][16];
    const int row = threadIdx.x / 16, column = threadIdx.x % 16;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < 48) {
            auto &wide = wide_stages[pipe.current_stage()];
            auto &narrow = narrow_stages[pipe.current_stage()];
            auto &guarded = guarded_stages[pipe.current_stage()];
            if (!copylift::try_load_tiles<2 * 16>(
                    copylift::make_tile<16, 16>(&wide[0][0],
                        [&](int tile_row, int tile_col) { return &a[tile_row * pitch + k + tile_col]; }),
                    copylift::make_tile<32, 16>(&narrow[0][0],
                        [&](int tile_row, int tile_col) { return &b[tile_row * pitch + k + tile_col]; }),
                    copylift::make_tile<20, 16>(&guarded[0][0],
                        [&](int tile_row, int tile_col) { return &c[tile_row * pitch + k + tile_col]; })
                        .only_where([&](int, int tile_col) { return k + tile_col < width; }, 1.0f))) {
                #pragma unroll 1
                for (int r = 0; r < 16; r += 2)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
                    wide[r + row][column] = a[(r + row) * pitch + k + column];
                #pragma unroll 1
                for (int r = 0; r < 32; r += 2)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
                    narrow[r + row][column] = b[(r + row) * pitch + k + column];
                #pragma unroll 1
                for (int r = 0; r < 20; r += 2)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [async-tile]
                    guarded[r + row][column] = k + column < width ? c[(r + row) * pitch + k + column] : 1.0f;
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < 48; k += 16) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 16);
        auto &wide = wide_stages[pipe.current_stage()];
        auto &narrow = narrow_stages[pipe.current_stage()];
        auto &guarded = guarded_stages[pipe.current_stage()];
        for (int i = 0; i < 16; i++)
            sum += wide[column][i] + narrow[threadIdx.x][i] * guarded[threadIdx.x % 20][i];
    }
    out[threadIdx.x] = sum;
}

// A block of 1024 threads allows each only 64 registers.
__global__ void __launch_bounds__(1024) accumulates_widely(const float *in, float *out, int length)
{
    __shared__ __align__(16) float line_stages[2][1024];
    float sums[8] = {};
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < length) {
            auto &line = line_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [async-tile]
            if (!copylift::try_load_tiles<1024>(
                    copylift::make_tile<1, 1024>(&line[0], [&](int, unsigned c) { return &in[k + c]; }))) {
                line[threadIdx.x] = in[k + threadIdx.x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < length; k += 1024) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1024);
        auto &line = line_stages[pipe.current_stage()];
        for (int i = 0; i < 8; i++)
            sums[i] += line[threadIdx.x ^ i];
    }
    for (int i = 0; i < 8; i++)
        out[threadIdx.x * 8 + i] = sums[i];
}

int main()
{
    halos<<<1, 64>>>(numbers<float>(840), numbers<float>(64), 4);
    for (int pitch : {48, 49, 50})
        batches<<<1, 32>>>(numbers<double>(16 * pitch), numbers<short>(32 * pitch), numbers<float>(20 * pitch),
                           numbers<float>(32), pitch, 91 - pitch);
    accumulates_widely<<<1, 1024>>>(numbers<float>(2048), numbers<float>(8192), 2048);
    accumulates_widely<<<1, 32>>>(numbers<float>(2048), numbers<float>(4096), 2048);
    return finish();
}

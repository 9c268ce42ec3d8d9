// Tiles that direct-to-LDS loads can fill only when they are redistributed.
// RUN: --target gfx950,gfx942,gfx1250
#include "harness.h"

#include <hip/hip_fp16.h>
#include <copylift/async.h>

// EXECUTES: padded direct_4
// copylift: rung=tile
__global__ void padded(const float *in, int pitch, int width, float *out)
{
    __shared__ float tile[8][33];
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} tile rung, 4 bytes at a time [async-tile]
    if (!copylift::try_load_tiles<32, 8>(
            copylift::make_word_tile<8, 32, 33>(&tile[0][0],
                [&](unsigned r, int c) { return &in[r * pitch + c]; })
                .only_where([&](int, int c) { return c < width; }, 7.0f))) {
        tile[threadIdx.y][threadIdx.x] = (int)threadIdx.x < width ? in[threadIdx.y * pitch + threadIdx.x] : 7.0f;
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x % 8][threadIdx.y * 4];
}

// EXECUTES: swizzled direct_16
__global__ void swizzled(const float *in, int pitch, int trips, float *out)
{
    __shared__ __align__(16) float tile_stages[2][16][32];
    const int x = threadIdx.x, y = threadIdx.y;
    float sum = 0;
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < trips) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages [async-tile]
            if (!copylift::try_load_tiles<32, 16>(
                    copylift::make_tile<16, 32>(&tile[0][0], [&](int r, int c) { return &in[r * pitch + k * 32 + c]; })
                        .swizzled(copylift::xor_rows<4, 2, 4>()))) {
                tile[y][x ^ (y / 2 % 4 * 4)] = in[y * pitch + k * 32 + x];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < trips; k++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[x % 16][(y + k) % 32];
    }
    out[y * 32 + x] = sum;
}

struct Point {
    float x, y, z;
};

// A block of less than a wave, with elements that are no slots.
// EXECUTES: odd_sizes direct_4
// copylift: rung=tensor
__global__ void odd_sizes(const float *points, const double *weights, const __half *halves, const char *bytes, int count,
                          float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(48);
    __shared__ Point where[48];
    __shared__ __align__(16) double weight[48];
    __shared__ __align__(16) __half half_rows[8][10];
    __shared__ __align__(16) char text[48];
    const int t = threadIdx.x;
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 'where' is now asynchronous
    if (lifted) {
        copylift::load_tensors<48>(
            copylift::make_word_tile<1, 48>(&where[0], [&](int, int c) { return &((const Point *)points)[c]; }),
            copylift::make_tile<1, 48>(&weight[0], [&](int, int c) { return &weights[c]; })
                .only_where([&](int, int c) { return c < count; }, 0.5));
    } else {
        where[t] = reinterpret_cast<const Point *>(points)[t];
        // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 'weight' is now asynchronous
        weight[t] = t < count ? weights[t] : 0.5;
    }
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 'half_rows' is now asynchronous
    if (!(lifted && copylift::try_load_tiles<48>(
            copylift::make_word_tile<8, 6, 10>(&half_rows[0][0],
                [&](int r, int c) { return &halves[r * count + c]; })))) {
        half_rows[t / 6][t % 6] = halves[t / 6 * count + t % 6];
    }
    // CHECK: :[[@LINE+1]]:5: remark: {{.*}} 'text' is now asynchronous
    if (lifted) {
        copylift::load_tensors<48>(
            copylift::make_tile<1, 48>(&text[0], [&](int, int c) { return &bytes[c]; })
                .only_where([&](int, int c) { return c < count; }, ' '));
    } else {
        text[t] = t < count ? bytes[t] : ' ';
    }
    copylift::wait_all();
    __syncthreads();
    out[t] = where[47 - t].z + weight[47 - t] + __half2float(half_rows[t % 8][t % 6]) + text[47 - t];
}

// The last wave is not full, and the halo repeats the edge.
// EXECUTES: clamped direct_4
__global__ void clamped(const float *in, int width, int height, float *out)
{
    __shared__ float tile[11][12];
    if (!copylift::try_load_tiles<10, 9>(
            copylift::make_word_tile<11, 12>(&tile[0][0],
                [&](int r, int c) { return &in[::min(::max(r - 1, 0), height - 1) * width + ::min(::max(c - 1, 0), width - 1)]; }))) {
        for (int y = threadIdx.y; y < 11; y += 9)
            for (int x = threadIdx.x; x < 12; x += 10)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} tile rung, 4 bytes at a time [async-tile]
                tile[y][x] = in[min(max(y - 1, 0), height - 1) * width + min(max(x - 1, 0), width - 1)];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.y * 10 + threadIdx.x] = tile[threadIdx.y][threadIdx.x] + tile[threadIdx.y + 2][threadIdx.x + 2];
}

// EXECUTES: three_stages direct_16
__global__ void three_stages(const float *in, int pitch, int length, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(64, 2);
    __shared__ __align__(16) float tile_stages[3][12][64];
    float sum = 0;
    copylift::pipeline<3> pipe;
    int k_ahead = 0;
    auto prefetch = [&] {
        auto &k = k_ahead;
        if (k < length) {
            auto &tile = tile_stages[pipe.current_stage()];
            if (lifted) {
                copylift::load_tensors<64, 2>(pipe,
                    copylift::make_tile<12, 64>(&tile[0][0],
                        [&](int r, int c) { return &in[unsigned(r * pitch + k) + c]; })
                        .only_where([&](int, int c) { return k + c < length; }, 0.0f));
            } else {
                #pragma unroll 1
                for (int row = threadIdx.y; row < 12; row += 2)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 3 stages [async-tensor]
                    tile[row][threadIdx.x] = k + (int)threadIdx.x < length ? in[row * pitch + k + threadIdx.x] : 0.0f;
            }
            k += 64;
        }
        pipe.commit_stage();
    };
    pipe.start_prefetch(prefetch);
    // copylift: stages=3
    for (int k = 0; k < length; k += 64) {
        copylift::wait_groups<1>(pipe);
        __syncthreads();
        prefetch();
        auto &tile = tile_stages[pipe.current_stage()];
        sum += tile[threadIdx.x % 12][threadIdx.x ^ 9] + tile[11 - threadIdx.y][63 - threadIdx.x];
    }
    out[threadIdx.y * 64 + threadIdx.x] = sum;
}

int main()
{
    for (int offset : {0, 1}) {
        padded<<<1, dim3(32, 8)>>>(numbers<float>(7 * 30 + 29, offset), 30, 29, numbers<float>(256));
        swizzled<<<1, dim3(32, 16)>>>(numbers<float>(16 * 96, offset), 96, 3, numbers<float>(512));
        odd_sizes<<<1, 48>>>(numbers<float>(144, offset), numbers<double>(42 + offset), numbers<__half>(8 * 43, offset),
                             numbers<char>(42 + offset, offset), 42 + offset, numbers<float>(48));
        clamped<<<1, dim3(10, 9)>>>(numbers<float>(9 * 8, offset), 9, 8, numbers<float>(90));
        three_stages<<<1, dim3(64, 2)>>>(numbers<float>(11 * 300 + 290, offset), 300, 290, numbers<float>(128));
    }
    return finish();
}

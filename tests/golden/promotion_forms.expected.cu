// RUN: --promote
// EXECUTES: convolve async_16
// EXECUTES: scores async_16
// EXECUTES: potential async_16
// EXECUTES: forces async_16
// EXECUTES: nearest async_16
// EXECUTES: softmax async_4
#include "harness.h"

#include <cuda_fp16.h>
#include <copylift/async.h>

// A window in two dimensions, with a halo that ends at the image's edges.
__global__ void convolve(const float *image, const float *mask, float *out, int width, int height, int radius)
{
    const int x = blockIdx.x * blockDim.x + threadIdx.x;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    const bool active = x < width && y < height;
    float sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int active_columns = __syncthreads_count(active && ty == 0);
    const int active_rows = __syncthreads_count(active && tx == 0);
    int i_end = -radius;
    if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && 2 * radius + 1 <= 33 &&
        2 * radius + 1 >= 7 && active_columns > 0 &&
        __syncthreads_and(active == (tx < active_columns && ty < active_rows)) &&
        __syncthreads_or(active && y - radius >= 0 && y + radius < height && x - radius >= 0 && x + radius < width)) {
        __shared__ __align__(16) float image_tile_stages[2][19][48];
        __shared__ __align__(16) float mask_tile_stages[2][132];
        i_end = radius + 1;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int i0) {
            if (i0 < i_end) {
                auto &image_tile = image_tile_stages[pipe.current_stage()];
                auto &mask_tile = mask_tile_stages[pipe.current_stage()];
                const int length = i_end - i0 < 4 ? i_end - i0 : 4;
                if (!copylift::try_load_tiles<16, 16>(
                        copylift::make_tile<19, 48>(&image_tile[0][0],
                            [&](int tile_row, int tile_col) { return &image[((int)(blockIdx.y * blockDim.y + tile_row) + i0) * width + ((int)(blockIdx.x * blockDim.x + tile_col) - radius)]; })
                            .only_where([&](int tile_row, int tile_col) { return tile_row < active_rows + (length - 1) && tile_col < active_columns + 2 * radius && (int)(blockIdx.y * blockDim.y + tile_row) + i0 >= 0 && (int)(blockIdx.y * blockDim.y + tile_row) + i0 < height && (int)(blockIdx.x * blockDim.x + tile_col) - radius >= 0 && (int)(blockIdx.x * blockDim.x + tile_col) - radius < width; }, 0.0f),
                        copylift::make_tile<1, 132>(&mask_tile[0],
                            [&](int, int tile_col) { return &mask[(i0 + radius) * (2 * radius + 1) + (-radius + tile_col) + radius]; })
                            .only_where([&](int, int tile_col) { return tile_col < length * (2 * radius + 1); }, 0.0f))) {
                    #pragma unroll 1
                    for (int r = ty; r < 19; r += 16)
                        #pragma unroll 1
                        for (int c = tx; c < 48; c += 16)
                            image_tile[r][c] = r < active_rows + (length - 1) && c < active_columns + 2 * radius &&
                                int(blockIdx.y * blockDim.y + r) + i0 >= 0 && int(blockIdx.y * blockDim.y + r) + i0 < height &&
                                int(blockIdx.x * blockDim.x + c) - radius >= 0 &&
                                int(blockIdx.x * blockDim.x + c) - radius < width
                                ? image[(int(blockIdx.y * blockDim.y + r) + i0) * width + (int(blockIdx.x * blockDim.x + c) - radius)] : 0.0f;
                    #pragma unroll 1
                    for (int e = ty * 16 + tx; e < 132; e += 256)
                        mask_tile[e] = e < length * (2 * radius + 1)
                            ? mask[(i0 + radius) * (2 * radius + 1) + (-radius + e) + radius] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(-radius);
        for (int i0 = -radius; i0 < i_end; i0 += 4) {
            const int length = i_end - i0 < 4 ? i_end - i0 : 4;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(i0 + 4);
            auto &image_tile = image_tile_stages[pipe.current_stage()];
            auto &mask_tile = mask_tile_stages[pipe.current_stage()];
            if (active) {
                for (int i = i0; i < i0 + length; i++) {
                    for (int j = -radius; j <= radius; j++) {
                        const int row = y + i, col = x + j;
                        if (row >= 0 && row < height && col >= 0 && col < width)
                            sum += image_tile[ty + (i - i0)][tx + (j + radius)] * mask_tile[(i - i0) * (2 * radius + 1) + (j + radius)];
                    }
                }
            }
        }
    }
    if (!active) return;
    for (int i = i_end; i <= radius; i++) {
        for (int j = -radius; j <= radius; j++) {
            const int row = y + i, col = x + j;
            if (row >= 0 && row < height && col >= 0 && col < width)
                sum += image[row * width + col] * mask[(i + radius) * (2 * radius + 1) + j + radius];
        }
    }
    out[y * width + x] = sum;
}

// Each tile's rows run along memory, whichever threads read them.
__global__ void scores(const __half *Q, const __half *K, float *S, int n, int dim)
{
    const int tx = threadIdx.x, ty = threadIdx.y;
    const int i = blockIdx.y * 16 + ty, j = blockIdx.x * 16 + tx;
    const bool active = i < n && j < n;
    {
        float sum = 0;
        // Whole strips of iterations read from shared tiles. The loop after them does the rest.
        int d_end = 0;
        if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && dim >= 16 &&
            __syncthreads_or(active)) {
            __shared__ __align__(16) __half Q_tile_stages[2][16][16];
            __shared__ __align__(16) __half K_tile_stages[2][16][16];
            d_end = dim / 16 * 16;
            copylift::pipeline<2> pipe;
            auto prefetch = pipe.prefetcher([&](int d0) {
                if (d0 < d_end) {
                    auto &Q_tile = Q_tile_stages[pipe.current_stage()], &K_tile = K_tile_stages[pipe.current_stage()];
                    if (!copylift::try_load_tiles<16, 16>(
                            copylift::make_tile<16, 16>(&Q_tile[0][0],
                                [&](int r, int c) { return &Q[(i - ty + r) * dim + (d0 + c)]; })
                                .only_where([&](int r, int) { return i - ty + r < n; }, __half()),
                            copylift::make_tile<16, 16>(&K_tile[0][0],
                                [&](unsigned r, int c) { return &K[(int)(blockIdx.x * 16 + r) * dim + (d0 + c)]; })
                                .only_where([&](unsigned r, int) { return (int)(blockIdx.x * 16 + r) < n; }, __half()))) {
                        Q_tile[ty][tx] = i < n ? Q[i * dim + (d0 + tx)] : __half();
                        K_tile[ty][tx] = int(blockIdx.x * 16 + ty) < n ? K[int(blockIdx.x * 16 + ty) * dim + (d0 + tx)] : __half();
                    }
                }
                pipe.commit_stage();
            });
            prefetch(0);
            for (int d0 = 0; d0 < d_end; d0 += 16) {
                copylift::wait_groups<0>();
                __syncthreads();
                prefetch(d0 + 16);
                auto &Q_tile = Q_tile_stages[pipe.current_stage()], &K_tile = K_tile_stages[pipe.current_stage()];
                if (active) {
                    for (int d = d0; d < d0 + 16; d++)
                        sum += __half2float(Q_tile[ty][d - d0]) * __half2float(K_tile[tx][d - d0]);
                }
            }
        }
        if (active) {
            for (int d = d_end; d < dim; d++)
                sum += __half2float(Q[i * dim + d]) * __half2float(K[j * dim + d]);
            S[i * 32 + j] = sum;
        }
    }
    if (!active) {
        S[i * 32 + j] = -1;
    }
}

// Four reads fill each other's gaps, and so share a tile.
__global__ void potential(const float *atoms, float *out, int count)
{
    const int point = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    float energy = 0;
    int n = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    if (blockDim.x == 8 && blockDim.y == 2 && blockDim.z == 2 && 4 * count >= 125) {
        __shared__ __align__(16) float atoms_tile_stages[2][256];
        const int tx = threadIdx.x, ty = threadIdx.y, tz = threadIdx.z;
        const int n_end = (4 * count + 3) / 4 * 4;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int n0) {
            if (n0 < n_end) {
                auto &atoms_tile = atoms_tile_stages[pipe.current_stage()];
                const int length = (n_end - n0) / 4 < 64 ? (n_end - n0) / 4 : 64;
                if (!copylift::try_load_tiles<8, 2, 2>(
                        copylift::make_tile<1, 256>(&atoms_tile[0], [&](int, int c) { return &atoms[n0 + c]; })
                            .only_where([&](int, int c) { return c < length * 4; }, 0.0f))) {
                    #pragma unroll 1
                    for (int e = (tz * 2 + ty) * 8 + tx; e < 256; e += 32)
                        atoms_tile[e] = e < length * 4 ? atoms[n0 + e] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int n0 = 0; n0 < n_end; n0 += 256) {
            const int length = (n_end - n0) / 4 < 64 ? (n_end - n0) / 4 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(n0 + 256);
            auto &atoms_tile = atoms_tile_stages[pipe.current_stage()];
            for (n = n0; n < n0 + length * 4;) {
                energy += atoms_tile[n - n0 + 3] * (atoms_tile[n - n0] * threadIdx.x + atoms_tile[n - n0 + 1] * threadIdx.y + atoms_tile[n - n0 + 2] * threadIdx.z);
                n += 4;
            }
        }
    }
    while (n < 4 * count) {
        energy += atoms[n + 3] * (atoms[n] * threadIdx.x + atoms[n + 1] * threadIdx.y + atoms[n + 2] * threadIdx.z);
        n += 4;
    }
    out[point] = energy;
}

struct Body {
    float x, y, z, mass;
};

__device__ float pull(const Body &from, float x, float y)
{
    return from.mass * (from.x - x) + (from.y - y);
}

__global__ void forces(const Body *bodies, float *out, int n)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; __syncthreads_or(i < n); i += blockDim.x * gridDim.x) {
        const bool active = i < n;
        float force = 0;
        // A block that passes this test reads from shared tiles, and skips the loop after it.
        const int active_threads = __syncthreads_count(active);
        int j_end = n - 1;
        if (blockDim.x == 64 && blockDim.y == 1 && blockDim.z == 1 && n >= 32 && active_threads > 1) {
            __shared__ __align__(16) Body bodies_tile_stages[2][64];
            const int tx = threadIdx.x;
            float own_bodies_x = active ? bodies[i].x : 0.0f;
            float own_bodies_y = active ? bodies[i].y : 0.0f;
            j_end = -1;
            copylift::pipeline<2> pipe;
            auto prefetch = pipe.prefetcher([&](int j0) {
                if (j0 > j_end) {
                    auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
                    const int length = j0 - j_end < 64 ? j0 - j_end : 64;
                    if (!copylift::try_load_tiles<64>(
                            copylift::make_tile<1, 64>(&bodies_tile[0], [&](int, int c) { return &bodies[j0 - (length - 1 - c)]; })
                                .only_where([&](int, int c) { return c < length; }, Body()))) {
                        bodies_tile[tx] = tx < length ? bodies[j0 - (length - 1 - tx)] : Body();
                    }
                }
                pipe.commit_stage();
            });
            prefetch(n - 1);
            for (int j0 = n - 1; j0 > j_end; j0 -= 64) {
                const int length = j0 - j_end < 64 ? j0 - j_end : 64;
                copylift::wait_groups<0>();
                __syncthreads();
                prefetch(j0 - 64);
                auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
                if (active) {
                    #pragma unroll 4
                    for (int j = j0; j > j0 - length; j--)
                        if (j != i)
                            force += pull(bodies_tile[length - 1 - (j0 - j)], own_bodies_x, own_bodies_y);
                }
            }
        }
        if (active) {
            #pragma unroll 4
            for (int j = j_end; j >= 0; j--)
                if (j != i)
                    force += pull(bodies[j], bodies[i].x, bodies[i].y);
            out[i] = force;
        }
    }
}

__device__ float distance(const float *a, const float *b, int dim)
{
    float sum = 0;
    for (int d = 0; d < dim; d++)
        sum += (a[d] - b[d]) * (a[d] - b[d]);
    return sum;
}

__global__ void nearest(const float *points, const float *centres, float *out, int count, int dim)
{
    float best = 1e30f;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int c_end = 0;
    if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1 && dim <= 512 && dim > 0 &&
        count > 0) {
        __shared__ __align__(16) float centres_tile_stages[2][512];
        const int tx = threadIdx.x;
        const int strip = dim > 16 ? 512 / dim : 32;
        c_end = count;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int c0) {
            if (c0 < c_end) {
                auto &centres_tile = centres_tile_stages[pipe.current_stage()];
                const int length = c_end - c0 < strip ? c_end - c0 : strip;
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 512>(&centres_tile[0], [&](int, int col) { return centres + c0 * dim + col; })
                            .only_where([&](int, int col) { return col < length * dim; }, 0.0f))) {
                    #pragma unroll 1
                    for (int e = tx; e < 512; e += 32)
                        centres_tile[e] = e < length * dim ? (centres + c0 * dim)[e] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int c0 = 0; c0 < c_end; c0 += strip) {
            const int length = c_end - c0 < strip ? c_end - c0 : strip;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(c0 + strip);
            auto &centres_tile = centres_tile_stages[pipe.current_stage()];
            for (int c = c0; c < c0 + length; c++)
                best = fminf(best, distance(points + threadIdx.x * dim, &centres_tile[(c - c0) * dim], dim));
        }
        __syncthreads();
    }
    for (int c = c_end; c < count; c++)
        best = fminf(best, distance(points + threadIdx.x * dim, centres + c * dim, dim));
    out[threadIdx.x] = best;
}

// The thread's own point is read once.
template <int DIM> __global__ void neighbour(const float *points, const float *others, float *out, int count)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<DIM == 3>::is_open;
    constexpr int stages = proved ? 2 : 1;
    float best = 1e30f;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int j_end = 0;
    if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1 && DIM <= 512 && DIM > 0 &&
        count > 0) {
        __shared__ __align__(16) float others_tile_stages[stages][512];
        const int tx = threadIdx.x;
        float own_points[DIM];
        for (int e = 0; e < DIM; e++)
            own_points[e] = (points + threadIdx.x * DIM)[e];
        const int strip = DIM > 16 ? 512 / DIM : 32;
        j_end = count;
        copylift::pipeline<stages> pipe;
        auto prefetch = pipe.prefetcher([&](int j0) {
            if (j0 < j_end) {
                auto &others_tile = others_tile_stages[pipe.current_stage()];
                const int length = j_end - j0 < strip ? j_end - j0 : strip;
                if (!(proved && copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 512>(&others_tile[0], [&](int, int c) { return others + j0 * DIM + c; })
                            .only_where([&](int, int c) { return c < length * DIM; }, 0.0f)))) {
                    #pragma unroll 1
                    for (int e = tx; e < 512; e += 32)
                        others_tile[e] = e < length * DIM ? (others + j0 * DIM)[e] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int j0 = 0; j0 < j_end; j0 += strip) {
            const int length = j_end - j0 < strip ? j_end - j0 : strip;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(j0 + strip);
            auto &others_tile = others_tile_stages[pipe.current_stage()];
            for (int j = j0; j < j0 + length; j++)
                best = fminf(best, distance(&own_points[0], &others_tile[(j - j0) * DIM], DIM));
            if (!proved) __syncthreads();
        }
    }
    for (int j = j_end; j < count; j++)
        best = fminf(best, distance(points + threadIdx.x * DIM, others + j * DIM, DIM));
    out[threadIdx.x] = best;
}

// Two loops, in a block of any size.
__global__ void __launch_bounds__(1024) softmax(const float *keys, const float *queries, float *out, int n, int count)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = i < n;
    const float query = active ? queries[i] : 0.0f;
    float top = 0, sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int k_end = 0;
    if (blockDim.y == 1 && blockDim.z == 1 && count >= 32 && __syncthreads_or(active)) {
        __shared__ __align__(16) float keys_tile_stages[2][64];
        const int tx = threadIdx.x;
        k_end = count;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &keys_tile = keys_tile_stages[pipe.current_stage()];
                const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                #pragma unroll copylift::unrolled_copies
                for (int e = tx; e < 64; e += blockDim.x)
                    copylift::copy_async(keys_tile[e], &keys[k0 + e], e < length, 0.0f);
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 64) {
            const int length = k_end - k0 < 64 ? k_end - k0 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 64);
            auto &keys_tile = keys_tile_stages[pipe.current_stage()];
            if (active) {
                for (int k = k0; k < k0 + length; k++)
                    top = fmaxf(top, query * keys_tile[k - k0]);
            }
        }
    }
    if (active) {
        for (int k = k_end; k < count; k++)
            top = fmaxf(top, query * keys[k]);
    }
    const float *key = keys;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int k_end2 = 0;
    if (blockDim.y == 1 && blockDim.z == 1 && count >= 32 && __syncthreads_or(active)) {
        __shared__ __align__(16) float keys_tile2_stages[2][64];
        const int tx = threadIdx.x;
        k_end2 = count;
        copylift::pipeline<2> pipe2;
        auto prefetch2 = pipe2.prefetcher([&](int k0) {
            if (k0 < k_end2) {
                auto &keys_tile2 = keys_tile2_stages[pipe2.current_stage()];
                const int length = k_end2 - k0 < 64 ? k_end2 - k0 : 64;
                #pragma unroll copylift::unrolled_copies
                for (int e = tx; e < 64; e += blockDim.x)
                    copylift::copy_async(keys_tile2[e], &keys[(long long)k0 + e], e < length, 0.0f);
            }
            pipe2.commit_stage();
        });
        prefetch2(0);
        for (int k0 = 0; k0 < k_end2; k0 += 64) {
            const int length = k_end2 - k0 < 64 ? k_end2 - k0 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch2(k0 + 64);
            auto &keys_tile2 = keys_tile2_stages[pipe2.current_stage()];
            if (active) {
                for (int k = k0; k < k0 + length; k++)
                    sum += 1 / (1 + top - query * (key++, keys_tile2[k - k0]));
            }
        }
    }
    if (!active) return;
    for (int k = k_end2; k < count; k++)
        sum += 1 / (1 + top - query * *key++);
    out[i] = sum;
}

int main(int count, char **)
{
    const int radii[] = {1, 4};
    for (const int radius : radii)
        convolve<<<dim3(2, 2), dim3(16, 16)>>>(numbers<float>(28 * 24), numbers<float>((2 * radius + 1) * (2 * radius + 1)),
                                               numbers<float>(28 * 24), 28, 24, radius);
    scores<<<dim3(2, 2), dim3(16, 16)>>>(numbers<__half>(20 * 40), numbers<__half>(20 * 40), numbers<float>(32 * 32), 20, 40);
    potential<<<1, dim3(8, 2, 2)>>>(numbers<float>(4 * 150), numbers<float>(32), 150);
    forces<<<1, 64>>>(reinterpret_cast<Body *>(numbers<float>(4 * 140)), numbers<float>(140), 140);
    nearest<<<1, 32>>>(numbers<float>(32 * 20), numbers<float>(60 * 20), numbers<float>(32), 60, 20);
    neighbour<3><<<1, 32>>>(numbers<float>(32 * 3), numbers<float>(70 * 3), numbers<float>(32), 70);
    softmax<<<2, 40 * count>>>(numbers<float>(130), numbers<float>(70), numbers<float>(70), 70, 130);
    return finish();
}

// RUN: --promote
// EXECUTES: product async_16
// EXECUTES: filter async_16
// EXECUTES: nearest async_16
// EXECUTES: accumulate async_16
#include "harness.h"
#include <copylift/async.h>

// CHECK: :[[@LINE+9]]:20: remark: 'A' is now read from the shared tile 'A_tile': up to 16 threads {{.*}} [promoted]
// CHECK: :[[@LINE+8]]:20: remark: the copy to 'A_tile' is now asynchronous: tile rung, 16 bytes at a time, 2 stages
__global__ void product(const float *A, const float *B, float *C, int M, int N, int K)
{
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = row < M && col < N;
    float sum = 0.0f;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && K >= 16 && __syncthreads_or(active)) {
        __shared__ __align__(16) float A_tile_stages[2][16][16];
        __shared__ __align__(16) float B_tile_stages[2][16][16];
        const int tx = threadIdx.x, ty = threadIdx.y;
        k_end = K / 16 * 16;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &A_tile = A_tile_stages[pipe.current_stage()], &B_tile = B_tile_stages[pipe.current_stage()];
                if (!copylift::try_load_tiles<16, 16>(
                        copylift::make_tile<16, 16>(&A_tile[0][0],
                            [&](int r, int c) { return &A[(row - ty + r) * K + (k0 + c)]; })
                            .only_where([&](int r, int) { return row - ty + r < M; }, 0.0f),
                        copylift::make_tile<16, 16>(&B_tile[0][0],
                            [&](int r, int c) { return &B[(k0 + r) * N + (col - tx + c)]; })
                            .only_where([&](int, int c) { return col - tx + c < N; }, 0.0f))) {
                    A_tile[ty][tx] = row < M ? A[row * K + (k0 + tx)] : 0.0f;
                    B_tile[ty][tx] = col < N ? B[(k0 + ty) * N + col] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 16) {
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 16);
            auto &A_tile = A_tile_stages[pipe.current_stage()], &B_tile = B_tile_stages[pipe.current_stage()];
            if (active) {
                for (int k = k0; k < k0 + 16; k++)
                    sum += A_tile[ty][k - k0] * B_tile[k - k0][tx];
            }
        }
    }
    if (!active) return;
    for (int k = k_end; k < K; k++)
        sum += A[row * K + k] * B[k * N + col];
    C[row * N + col] = sum;
}

// The tile's type and the width of a row follow the template's arguments.
template <class T, int WIDTH> __global__ void flat_product(const T *A, const T *B, T *C, int N, int K)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<WIDTH == 16 && (copylift::same_type<T, float>() || copylift::same_type<T, int>())>::is_open;
    constexpr int stages = proved ? 2 : 1;
    const int row = threadIdx.x / WIDTH, col = blockIdx.x * WIDTH + threadIdx.x % WIDTH;
    T sum = 0;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 128 && blockDim.y == 1 && blockDim.z == 1 && K >= 16 && unsigned(WIDTH) == 16) {
        __shared__ __align__(16) T A_tile_stages[stages][8][16];
        __shared__ __align__(16) T B_tile_stages[stages][16][16];
        const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
        k_end = K / 16 * 16;
        copylift::pipeline<stages> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &A_tile = A_tile_stages[pipe.current_stage()];
                auto &B_tile = B_tile_stages[pipe.current_stage()];
                if (!(proved && copylift::try_load_tiles<128>(
                        copylift::make_tile<8, 16>(&A_tile[0][0], [&](int i, int j) { return &A[i * K + (k0 + j)]; }),
                        copylift::make_tile<16, 16>(&B_tile[0][0],
                            [&](int i, unsigned j) { return &B[(k0 + i) * N + int(blockIdx.x * WIDTH + j)]; })))) {
                    A_tile[ty][tx] = A[row * K + (k0 + tx)];
                    #pragma unroll 1
                    for (int r = ty; r < 16; r += 8)
                        B_tile[r][tx] = B[(k0 + r) * N + col];
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 16) {
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 16);
            auto &A_tile = A_tile_stages[pipe.current_stage()];
            auto &B_tile = B_tile_stages[pipe.current_stage()];
            for (int k = k0; k < k0 + 16; ++k) {
                sum += A_tile[ty][k - k0] * B_tile[k - k0][tx];
            }
        }
    }
    for (int k = k_end; k < K; ++k) {
        const int at = k * N + col;
        sum += A[row * K + k] * B[at];
    }
    C[row * N + col] = sum;
}

__global__ void filter(const float *signal, const float *weights, float *out, int n, int radius)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = i < n;
    float sum = active ? out[i] : 0.0f;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    const int tx = threadIdx.x;
    const int active_threads = __syncthreads_count(active);
    int k_end = -radius;
    if (blockDim.x == 64 && blockDim.y == 1 && blockDim.z == 1 && 2 * radius + 1 >= 32 &&
        active_threads > 0 && __syncthreads_and(active == (tx < active_threads))) {
        __shared__ __align__(16) float weights_tile_stages[2][64];
        __shared__ __align__(16) float signal_tile_stages[2][128];
        k_end = radius + 1;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &weights_tile = weights_tile_stages[pipe.current_stage()];
                auto &signal_tile = signal_tile_stages[pipe.current_stage()];
                const int length = k_end - k0 < 64 ? k_end - k0 : 64;
                if (!copylift::try_load_tiles<64>(
                        copylift::make_tile<1, 64>(&weights_tile[0], [&](int, int c) { return &weights[k0 + c + radius]; })
                            .only_where([&](int, int c) { return c < length; }, 0.0f),
                        copylift::make_tile<1, 128>(&signal_tile[0],
                            [&](int, int c) { return &signal[(int)(blockIdx.x * blockDim.x + c) + radius - (k0 + (length - 1))]; })
                            .only_where([&](int, int c) { return c < active_threads + (length - 1); }, 0.0f))) {
                    weights_tile[tx] = tx < length ? weights[k0 + tx + radius] : 0.0f;
                    #pragma unroll 1
                    for (int e = tx; e < 128; e += 64)
                        signal_tile[e] = e < active_threads + (length - 1)
                            ? signal[int(blockIdx.x * blockDim.x + e) + radius - (k0 + (length - 1))] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(-radius);
        for (int k0 = -radius; k0 < k_end; k0 += 64) {
            const int length = k_end - k0 < 64 ? k_end - k0 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 64);
            auto &weights_tile = weights_tile_stages[pipe.current_stage()];
            auto &signal_tile = signal_tile_stages[pipe.current_stage()];
            if (active) {
                for (int k = k0; k < k0 + length; k++)
                    sum += weights_tile[k - k0] * signal_tile[tx + (length - 1) - (k - k0)];
            }
        }
    }
    if (!active) return;
    for (int k = k_end; k <= radius; k++)
        sum += weights[k + radius] * signal[i + radius - k];
    out[i] = sum;
}

struct Body {
    float x, mass, pull;
};

// Only the fields that the loop reads are staged: other blocks write `pull`.
__global__ void attract(Body *bodies, int n)
{
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = i < n;
    float pull = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    const int active_threads = __syncthreads_count(active);
    int j_end = 0;
    if (blockDim.x == 64 && blockDim.y == 1 && blockDim.z == 1 && n >= 32 && active_threads > 1) {
        __shared__ __align__(16) float bodies_mass_stages[2][64];
        __shared__ __align__(16) float bodies_x_stages[2][64];
        const int tx = threadIdx.x;
        float own_bodies_x = active ? bodies[i].x : 0.0f;
        j_end = n;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int j0) {
            if (j0 < j_end) {
                auto &bodies_mass = bodies_mass_stages[pipe.current_stage()], &bodies_x = bodies_x_stages[pipe.current_stage()];
                const int length = j_end - j0 < 64 ? j_end - j0 : 64;
                copylift::copy_async(bodies_mass[tx], &bodies[j0 + tx].mass, tx < length, 0.0f);
                copylift::copy_async(bodies_x[tx], &bodies[j0 + tx].x, tx < length, 0.0f);
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int j0 = 0; j0 < j_end; j0 += 64) {
            const int length = j_end - j0 < 64 ? j_end - j0 : 64;
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(j0 + 64);
            auto &bodies_mass = bodies_mass_stages[pipe.current_stage()], &bodies_x = bodies_x_stages[pipe.current_stage()];
            if (active) {
                for (int j = j0; j < j0 + length; j++)
                    if (j != i)
                        pull += bodies_mass[j - j0] * (bodies_x[j - j0] - own_bodies_x);
            }
        }
    }
    if (!active) return;
    for (int j = j_end; j < n; j++)
        if (j != i)
            pull += bodies[j].mass * (bodies[j].x - bodies[i].x);
    bodies[i].pull = pull;
}

__global__ void nearest(const float *points, const float *centres, int *labels, int count, int dim)
{
    const int p = blockIdx.x * blockDim.x + threadIdx.x;
    float best = 1e30f;
    int label = -1, c;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int c_end = 0;
    if (blockDim.x == 64 && blockDim.y == 1 && blockDim.z == 1 && dim <= 512 && dim > 0 &&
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
                if (!copylift::try_load_tiles<64>(
                        copylift::make_tile<1, 512>(&centres_tile[0], [&](int, int col) { return &centres[c0 * dim + col]; })
                            .only_where([&](int, int col) { return col < length * dim; }, 0.0f))) {
                    #pragma unroll 1
                    for (int e = tx; e < 512; e += 64)
                        centres_tile[e] = e < length * dim ? centres[c0 * dim + e] : 0.0f;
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
            for (c = c0; c < c0 + length; c++) {
                float distance = 0;
                for (int d = 0; d < dim; d++)
                    distance += (points[p * dim + d] - centres_tile[(c - c0) * dim + d]) * (points[p * dim + d] - centres_tile[(c - c0) * dim + d]);
                if (distance < best)
                    best = distance, label = c;
            }
        }
        __syncthreads();
    }
    for (c = c_end; c < count; c++) {
        float distance = 0;
        for (int d = 0; d < dim; d++)
            distance += (points[p * dim + d] - centres[c * dim + d]) * (points[p * dim + d] - centres[c * dim + d]);
        if (distance < best)
            best = distance, label = c;
    }
    labels[p] = label + c;
}

// The loop may write its source. It does in the second launch, where each thread has a row to itself.
__global__ void accumulate(const float *A, const float *B, float *C, int N, int K, int pitch)
{
    const bool apart = copylift::elements_never_meet(
        A, copylift::as_signed(copylift::indices_below(blockDim.y) * K + copylift::trips_over(K, 1)),
        C, copylift::as_signed(copylift::indices_below(blockDim.y) * pitch + copylift::kept_below(copylift::as_signed(copylift::indices_below(blockDim.x)), N))) && copylift::elements_never_meet(
        B, copylift::as_signed(copylift::trips_over(K, 1) * N + copylift::kept_below(copylift::as_signed(copylift::indices_below(blockDim.x)), N)),
        C, copylift::as_signed(copylift::indices_below(blockDim.y) * pitch + copylift::kept_below(copylift::as_signed(copylift::indices_below(blockDim.x)), N)));
    const int row = threadIdx.y, col = threadIdx.x;
    const bool active = col < N;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && apart && K >= 16 &&
        __syncthreads_or(active)) {
        __shared__ __align__(16) float A_tile_stages[2][16][16];
        __shared__ __align__(16) float B_tile_stages[2][16][16];
        k_end = K / 16 * 16;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &A_tile = A_tile_stages[pipe.current_stage()], &B_tile = B_tile_stages[pipe.current_stage()];
                if (!copylift::try_load_tiles<16, 16>(
                        copylift::make_tile<16, 16>(&A_tile[0][0], [&](int r, int c) { return &A[r * K + (k0 + c)]; }),
                        copylift::make_tile<16, 16>(&B_tile[0][0], [&](int r, int c) { return &B[(k0 + r) * N + c]; })
                            .only_where([&](int, int c) { return c < N; }, 0.0f))) {
                    A_tile[row][col] = A[row * K + (k0 + col)];
                    B_tile[row][col] = col < N ? B[(k0 + row) * N + col] : 0.0f;
                }
            }
            pipe.commit_stage();
        });
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 16) {
            copylift::wait_groups<0>();
            __syncthreads();
            prefetch(k0 + 16);
            auto &A_tile = A_tile_stages[pipe.current_stage()], &B_tile = B_tile_stages[pipe.current_stage()];
            if (active) {
                for (int k = k0; k < k0 + 16; k++)
                    C[row * pitch + col] += 0.01f * A_tile[row][k - k0] * B_tile[k - k0][col];
            }
        }
        __syncthreads();
    }
    if (active) {
        for (int k = k_end; k < K; k++)
            C[row * pitch + col] += 0.01f * A[row * K + k] * B[k * N + col];
    }
}

// CHECK: :[[@LINE+7]]:16: remark: 'x' is now read from the shared tile 'x_tile'
// CHECK-NOT: 'y' is now read
__global__ void by_name(const float *x, const float *y, float *out)
{
    float sum = 0;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 32 && blockDim.y == 1 && blockDim.z == 1) {
        __shared__ __align__(16) float x_tile_stages[3][8];
        const int tx = threadIdx.x;
        k_end = 24;
        copylift::pipeline<3> pipe;
        int k0_ahead = 0;
        auto prefetch = [&] {
            auto &k0 = k0_ahead;
            if (k0 < k_end) {
                auto &x_tile = x_tile_stages[pipe.current_stage()];
                if (!copylift::try_load_tiles<32>(
                        copylift::make_tile<1, 8>(&x_tile[0], [&](int, int c) { return &x[k0 + c]; }))) {
                    #pragma unroll 1
                    for (int e = tx; e < 8; e += 32)
                        x_tile[e] = x[k0 + e];
                }
                k0 += 8;
            }
            pipe.commit_stage();
        };
        pipe.start_prefetch(prefetch);
        // copylift: stages=3
        for (int k0 = 0; k0 < k_end; k0 += 8) {
            copylift::wait_groups<1>();
            __syncthreads();
            prefetch();
            auto &x_tile = x_tile_stages[pipe.current_stage()];
            for (int k = k0; k < k0 + 8; k++)
                sum += x_tile[k - k0] * y[k] * threadIdx.x;
        }
        __syncthreads();
    }
    // copylift: promote=x stages=3
    for (int k = k_end; k < 24; k++)
        sum += x[k] * y[k] * threadIdx.x;
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: the cache serves a loop of 5 iterations as well [no-gain]
__global__ void stencil(const float *in, float *out)
{
    float sum = 0;
    for (int k = 0; k < 5; k++)
        sum += in[threadIdx.x + k];
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: a thread may leave the loop early{{.*}} [loop-form]
__global__ void search(const int *sorted, int *out, int limit)
{
    int sum = 0;
    for (int k = 0; k < limit; k++) {
        if (sorted[k] >= int(threadIdx.x) || k == 70)
            break;
        sum++;
    }
    out[threadIdx.x] = sum;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: the loop may write 'x' [source-may-be-written]
__global__ void in_place(float *x, int n)
{
    for (int k = 0; k < n; k++)
        if (x[k] > 100)
            x[k + 1 + threadIdx.x] = 0;
}

// CHECK: :[[@LINE+1]]:17: remark: not promoted: some threads of the block would miss the barriers [not-all-threads]
__global__ void triangle(const float *w, float *out, int count)
{
    for (int i = 0; i < int(threadIdx.x); i++) {
        float sum = 0;
        for (int k = 0; k < count; k++)
            sum += w[k] * i;
        out[threadIdx.x] += sum;
    }
}

int main()
{
    const dim3 blocks[] = {dim3(16, 16), dim3(8, 4)};
    for (const dim3 block : blocks)
        product<<<dim3(20 / block.x + 1, 18 / block.y + 1), block>>>(numbers<float>(18 * 36), numbers<float>(36 * 20),
                                                                     numbers<float>(18 * 20), 18, 20, 36);
    product<<<1, dim3(16, 16)>>>(numbers<float>(5 * 33, 1), numbers<float>(33 * 7), numbers<float>(5 * 7), 5, 7, 33);
    flat_product<float, 16><<<2, 128>>>(numbers<float>(8 * 40), numbers<float>(40 * 32), numbers<float>(8 * 32), 32, 40);
    flat_product<int, 16><<<1, 128>>>(numbers<int>(8 * 32), numbers<int>(32 * 16), numbers<int>(8 * 16), 16, 32);
    filter<<<2, 64>>>(numbers<float>(90 + 140), numbers<float>(141), numbers<float>(90), 90, 70);
    attract<<<3, 64>>>(reinterpret_cast<Body *>(numbers<float>(3 * 129)), 129);
    nearest<<<1, 64>>>(numbers<float>(64 * 4), numbers<float>(70 * 4), numbers<int>(64), 70, 4);
    accumulate<<<1, dim3(16, 16)>>>(numbers<float>(16 * 48), numbers<float>(48 * 12), numbers<float>(16 * 12), 12, 48, 12);
    float *both = numbers<float>(16 * 48);
    accumulate<<<1, dim3(16, 16)>>>(both, numbers<float>(48), both + 5, 1, 48, 48);
    by_name<<<1, 32>>>(numbers<float>(24), numbers<float>(24), numbers<float>(32));
    stencil<<<1, 64>>>(numbers<float>(68), numbers<float>(64));
    search<<<1, 64>>>(numbers<int>(71), numbers<int>(64), 1000);
    in_place<<<1, 64>>>(numbers<float>(100), 100);
    triangle<<<1, 8>>>(numbers<float>(100), numbers<float>(8), 100);
    return finish();
}

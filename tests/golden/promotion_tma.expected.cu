// RUN: --promote --target sm_90
// EXECUTES: product tensor_load_2d
// EXECUTES: weigh bulk_load
#include "harness.h"
#include <copylift/tensor.h>

// The strips are long enough for TMA, which also swizzles the tile that threads read by columns.
// CHECK: remark: the copy to 'A_tile' is now asynchronous: tensor rung
// CHECK: remark: the copy to 'B_tile' is now asynchronous: tensor rung
template <class Map1, class Map2>
__device__ __forceinline__ void product_body(const Map1 &A_map, const Map2 &B_map, const float *A, const float *B, float *C, int M, int N, int K)
{
    const bool lifted = copylift::block_is(A_map, 16, 16, 1);
    auto tma = copylift::make_engine<2, 0, 16, 16>(A_map, lifted);
    const int row = blockIdx.y * blockDim.y + threadIdx.y;
    const int col = blockIdx.x * blockDim.x + threadIdx.x;
    const bool active = row < M && col < N;
    float sum = 0.0f;
    // Whole strips of iterations read from shared tiles. The loop after them does the rest.
    int k_end = 0;
    if (blockDim.x == 16 && blockDim.y == 16 && blockDim.z == 1 && K >= 32 && __syncthreads_or(active)) {
        __shared__ __align__(128) float A_tile_stages[2][16][32];
        __shared__ __align__(1024) float B_tile_stages[2][16][32];
        const int tx = threadIdx.x, ty = threadIdx.y;
        k_end = K / 32 * 32;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int k0) {
            if (k0 < k_end) {
                auto &A_tile = A_tile_stages[pipe.current_stage()];
                const auto B_tile = copylift::swizzled_view<32, 4, 1, 8>(B_tile_stages[pipe.current_stage()]);
                if (lifted) {
                    tma.load_stage(pipe,
                        copylift::in_tensor(copylift::make_tile<16, 32>(&A_tile[0][0],
                            [&](unsigned i, int j) { return &A[int(blockIdx.y * blockDim.y + i) * K + (k0 + j)]; })
                            .only_where([&](unsigned i, int) { return int(blockIdx.y * blockDim.y + i) < M; }, 0.0f), A_map, k0, blockIdx.y * 16),
                        copylift::in_tensor(copylift::make_tile<16, 32>(&B_tile[0][0],
                            [&](unsigned i, int j) { return &B[(int)(blockIdx.x * blockDim.x + i) * K + (k0 + j)]; })
                            .swizzled(copylift::xor_rows<4, 1, 8>())
                            .only_where([&](unsigned i, int) { return (int)(blockIdx.x * blockDim.x + i) < N; }, 0.0f), B_map, k0, blockIdx.x * 16));
                } else {
                    #pragma unroll 1
                    for (int c = tx; c < 32; c += 16)
                        A_tile[ty][c] = row < M ? A[row * K + (k0 + c)] : 0.0f;
                    #pragma unroll 1
                    for (int c = tx; c < 32; c += 16)
                        B_tile[ty][c] = int(blockIdx.x * blockDim.x + ty) < N
                            ? B[int(blockIdx.x * blockDim.x + ty) * K + (k0 + c)] : 0.0f;
                }
            }
            pipe.commit_stage();
        }, A_tile_stages, B_tile_stages);
        prefetch(0);
        for (int k0 = 0; k0 < k_end; k0 += 32) {
            copylift::wait_groups<0>();
            tma.wait_stage(pipe);
            __syncthreads();
            prefetch(k0 + 32);
            auto &A_tile = A_tile_stages[pipe.current_stage()];
            const auto B_tile = copylift::swizzled_view<32, 4, 1, 8>(B_tile_stages[pipe.current_stage()]);
            if (active) {
                for (int k = k0; k < k0 + 32; k++)
                    sum += A_tile[ty][k - k0] * B_tile[tx][k - k0];
            }
        }
    }
    if (!active) return;
    for (int k = k_end; k < K; k++)
        sum += A[row * K + k] * B[col * K + k];
    C[row * N + col] = sum;
}

__global__ void product(const float *A, const float *B, float *C, int M, int N, int K)
{ product_body(copylift::no_map(), copylift::no_map(), A, B, C, M, N, K); }

__global__ void product_tensor(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16> A_map,
    const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 16> B_map,
    const float *A, const float *B, float *C, int M, int N, int K)
{ product_body(A_map, B_map, A, B, C, M, N, K); }

// Launches product, or product_tensor where the device and the arguments allow it.
inline void product_launch(copylift::launch_config launch, const float *A, const float *B, float *C, int M, int N, int K)
{
    copylift::tensor_map<32, 16> A_map; copylift::tensor_map<32, 16> B_map;
    if (launch.shared_size == 0 && launch.block_is(16, 16) &&
        A_map.describe_tensor(copylift::for_loads, A, 0, copylift::axis(4, copylift::trips_over(copylift::quotient_of(K, 32) * 32, 32) * 32),
            copylift::axis(copylift::range(K) * 4, copylift::indices_below(launch.grid_size.y) * 16).ending_at(M)) &&
        B_map.describe_tensor(copylift::for_swizzled_loads, B, 0, copylift::axis(4, copylift::trips_over(copylift::quotient_of(K, 32) * 32, 32) * 32),
            copylift::axis(copylift::range(K) * 4, copylift::indices_below(launch.grid_size.x) * 16).ending_at(N)))
        return launch.run(product_tensor, A_map, B_map, A, B, C, M, N, K);
    launch.run(product, A, B, C, M, N, K);
}

__global__ void weigh(const float4 *bodies, float *out, int n)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    const bool lifted = copylift::block_is(128);
    auto tma = copylift::make_engine<2, 0, 128>(copylift::bulk_only(), lifted);
    float sum = 0;
    // A block that passes this test reads from shared tiles, and skips the loop after it.
    int j_end = 0;
    if (blockDim.x == 128 && blockDim.y == 1 && blockDim.z == 1 && n >= 32) {
        __shared__ float4 bodies_tile_stages[2][128];
        const int tx = threadIdx.x;
        j_end = n;
        copylift::pipeline<2> pipe;
        auto prefetch = pipe.prefetcher([&](int j0) {
            if (j0 < j_end) {
                auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
                const int length = j_end - j0 < 128 ? j_end - j0 : 128;
                if (tma.is_on()) {
                    tma.load_stage(pipe,
                        copylift::in_bulk(copylift::make_tile<1, 128>(&bodies_tile[0], [&](int, int c) { return &bodies[j0 + c]; })
                            .only_where([&](int, int c) { return c < length; }, float4()), (long long)length - 0));
                } else {
                    copylift::copy_async_if(lifted, bodies_tile[tx], &bodies[j0 + tx], tx < length, float4());
                }
            }
            pipe.commit_stage();
        }, bodies_tile_stages);
        prefetch(0);
        for (int j0 = 0; j0 < j_end; j0 += 128) {
            const int length = j_end - j0 < 128 ? j_end - j0 : 128;
            copylift::wait_groups<0>();
            tma.wait_stage(pipe);
            __syncthreads();
            prefetch(j0 + 128);
            auto &bodies_tile = bodies_tile_stages[pipe.current_stage()];
            for (int j = j0; j < j0 + length; j++) {
                const float4 body = bodies_tile[j - j0];
                sum += body.w * (body.x - threadIdx.x);
            }
        }
    }
    for (int j = j_end; j < n; j++) {
        const float4 body = bodies[j];
        sum += body.w * (body.x - threadIdx.x);
    }
    out[threadIdx.x] = sum;
}

int main()
{
    product_launch(copylift::launch_config(dim3(2, 2), dim3(16, 16)), numbers<float>(18 * 100), numbers<float>(20 * 100), numbers<float>(18 * 20), 18, 20, 100);
    product_launch(copylift::launch_config(1, dim3(16, 16)), numbers<float>(5 * 65), numbers<float>(7 * 65), numbers<float>(5 * 7), 5, 7, 65);
    weigh<<<1, 128>>>(reinterpret_cast<float4 *>(numbers<float>(4 * 300)), numbers<float>(128), 300);
    return finish();
}

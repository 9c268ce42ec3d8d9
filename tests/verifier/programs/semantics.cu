// Checks the model's arithmetic, warp operations and runtime against known answers. Prints the lines that fail.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace cg = cooperative_groups;

__device__ int failed_line;
__constant__ int weights[4] = {1, 2, 3, 4};
__device__ int counters[8];
static int host_failures;

#define EXPECT(condition) do { if (!(condition)) atomicMax(&failed_line, __LINE__); } while (0)
#define NEAR(value, wanted) EXPECT(fabs((double)(value) - (wanted)) <= 2e-6 * fabs(wanted))
#define HOST(condition) do { if (!(condition)) host_failures++, printf("line %d fails\n", __LINE__); } while (0)

__global__ void warps()
{
    const int t = threadIdx.x, lane = t % 32, first = t - lane;
    EXPECT(__shfl_sync(~0u, t, 5) == first + 5);
    EXPECT(__shfl_sync(~0u, t, 1, 8) == t / 8 * 8 + 1);
    EXPECT(__shfl_up_sync(~0u, t, 3) == (lane < 3 ? t : t - 3));
    EXPECT(__shfl_down_sync(~0u, t * 0.5, 2, 16) == (lane % 16 >= 14 ? t : t + 2) * 0.5);
    EXPECT(__shfl_xor_sync(~0u, (float)t, 4) == (t ^ 4));
    EXPECT(__ballot_sync(~0u, lane % 4 == 1) == 0x22222222);
    EXPECT(__any_sync(~0u, t == 40) == (first == 32));
    EXPECT(__all_sync(~0u, t != 40) == (first == 0));
    EXPECT(__match_any_sync(~0u, lane / 8) == 0xFFu << lane / 8 * 8);
    EXPECT(__reduce_min_sync(~0u, 5 - lane) == -26);
    EXPECT(__reduce_max_sync(~0u, 5u - lane) == ~0u);
    if (lane % 2) {
        EXPECT(__ballot_sync(0xAAAAAAAA, true) == 0xAAAAAAAA);
        EXPECT(__activemask() >> lane & 1);
    }
    EXPECT(__syncthreads_count(t < 10) == 10);
    EXPECT(__syncthreads_or(t == 63) && !__syncthreads_and(t != 63));
    EXPECT(cg::reduce(cg::tiled_partition<16>(cg::this_thread_block()), 1.0f, cg::plus<float>()) == 16);
}

__global__ void atomics(float *sum, __half *half_sum)
{
    __shared__ unsigned wraps;
    if (threadIdx.x == 0) wraps = 0;
    __syncthreads();
    atomicInc(&wraps, 9);
    atomicAdd(&counters[0], weights[threadIdx.x % 4]);
    atomicMin(&counters[1], -(int)threadIdx.x);
    atomicAdd_block(&counters[3], 1);
    for (int seen = 0, old; (old = atomicCAS(&counters[2], seen, seen + 2)) != seen;) seen = old;
    atomicAdd(sum, 0.25f);
    atomicAdd(half_sum, __float2half(1));
    __syncthreads();
    EXPECT(wraps == 4);
}

__device__ int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
struct Mixed { char tag; double scale; int values[3]; };

// The arguments keep the compiler from working the answers out.
__global__ void numbers(float one, int seven, bool yes, Mixed mixed)
{
    EXPECT(yes && mixed.tag == 'x' && mixed.scale == 2.5 && mixed.values[seven - 5] == 9);
    NEAR(expf(one), 2.718281828); NEAR(logf(seven), 1.945910149); NEAR(powf(seven, one / 2), 2.645751311);
    NEAR(sinf(one * 1e6f), -0.349993502); NEAR(cos(one * 1e10), 0.873119623); NEAR(tanhf(one), 0.761594156);
    NEAR(erff(one), 0.842700793); NEAR(rsqrtf(seven), 0.377964473); NEAR(__expf(one), 2.718281828); NEAR(log((double)seven), 1.945910149);
    NEAR(atan2f(one, seven), 0.141897055); NEAR(fmodf(seven, 2.5f * one), 2.0); NEAR(cbrt((double)seven), 1.912931183);
    EXPECT(__fadd_ru(one, 1e-20f) > 1 && __fadd_rd(one, 1e-20f) == 1 && __fsub_rz(one, 1e-20f) < 1);
    EXPECT(__float2int_rn(2.5f * one) == 2 && __float2int_rd(-0.5f * one) == -1 && __float2int_rz(1e20f * one) == 2147483647);
    EXPECT(floorf(-1.5f * one) == -2 && rintf(3.5f * one) == 4 && roundf(2.5f * one) == 3 && __saturatef(2 * one) == 1);
    EXPECT(fminf(one, NAN) == 1 && __mul24(-seven, 3) == -21 && __umulhi(seven << 28, 16) == 7 && __sad(seven, 10, 1) == 4);
    EXPECT(__popc(seven) == 3 && __clz(seven) == 29 && __ffs(seven * 8) == 4 && __byte_perm(seven, 0xAB00, 0x0051) == 0x0707AB00);
    EXPECT(__funnelshift_l(0x80000000, seven, 1) == 15 && __mul64hi(-seven, 1LL << 62) == -2);

    const __half third = __float2half(one / 3);
    EXPECT(__half_as_ushort(third) == 0x3555 && __half_as_ushort(__float2half_ru(one / 3)) == 0x3556);
    EXPECT(__half_as_ushort(__float2half(65520 * one)) == 0x7C00 && __half_as_ushort(__float2half_rz(1e9f * one)) == 0x7BFF);
    EXPECT(__half_as_ushort(__float2half(6e-8f * one)) == 1 && __half2float(__ushort_as_half(seven)) == 7 / 16777216.0f);
    EXPECT(third * __half(3) == __half(1) && third < __half(1) && __half2int_rn(__hfma(third, __half(6), __half(seven))) == 9);
    const __half2 pair = __hadd2(__floats2half2_rn(one, 2), __floats2half2_rn(10, 20));
    EXPECT(__low2float(pair) == 11 && __high2float(pair) == 22 && __half_as_ushort(hexp(__half(one))) == 0x4170);
    EXPECT(__bfloat16_as_ushort(__float2bfloat16(one / 3)) == 0x3EAB && __bfloat162float(__nv_bfloat16(one) + __nv_bfloat16(2.0f)) == 3);

    int tied = seven;
    asm("{ .reg .pred p; again%=: add.s32 %0, %0, %1; setp.lt.s32 p, %0, 20; @p bra again%=; }" : "+r"(tied) : "n"(5));
    EXPECT(tied == 22 && factorial(seven) == 5040);
    printf("%s %d %.1f %lld %c\n", "printed", seven, one, 1LL << 40, 'x');
}

// D = A B + C for A(i, k) = i + 2 k - 9 by rows, B(k, j) = k - j by columns and C(i, j) = 1, with D stored by columns.
template <class Use, class Input, class Sum, int M, int N, int K> __device__ void multiply_matrices()
{
    using namespace nvcuda::wmma;
    __shared__ __align__(32) Input a[M][K], b[N][K];
    __shared__ __align__(32) Sum d[N][M];
    for (int i = threadIdx.x; i < M * K; i += 32) a[i / K][i % K] = Input(float(i / K + i % K * 2 - 9));
    for (int i = threadIdx.x; i < N * K; i += 32) b[i / K][i % K] = Input(float(i % K - i / K));
    __syncwarp();
    fragment<matrix_a, M, N, K, Use, row_major> left;
    fragment<matrix_b, M, N, K, Use, col_major> right;
    fragment<accumulator, M, N, K, Sum> sum;
    fill_fragment(sum, Sum(1));
    load_matrix_sync(left, a[0], K);
    load_matrix_sync(right, b[0], K);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(d[0], sum, M, mem_col_major);
    __syncwarp();
    for (int at = threadIdx.x; at < M * N; at += 32) {
        int wanted = 1;
        for (int k = 0; k < K; k++) wanted += (at % M + 2 * k - 9) * (k - at / M);
        EXPECT(d[at / M][at % M] == wanted);
    }
}

__global__ void matrices()
{
    multiply_matrices<__half, __half, float, 32, 8, 16>();
    multiply_matrices<__nv_bfloat16, __nv_bfloat16, float, 16, 16, 16>();
    multiply_matrices<nvcuda::wmma::precision::tf32, float, float, 16, 16, 8>();
    multiply_matrices<double, double, double, 8, 8, 4>();
    multiply_matrices<signed char, signed char, int, 8, 32, 16>();
    EXPECT(nvcuda::wmma::__float_to_tf32(1.0005f + threadIdx.x / 32) == 1 + 1 / 1024.0f);
}

__global__ void scale(int *values, size_t pitch) { ((int *)((char *)values + blockIdx.x * pitch))[threadIdx.x] *= 2; }
__global__ void __launch_bounds__(32) bounded() {}

static void check_runtime()
{
    int rows[2][3] = {{1, 2, 3}, {4, 5, 6}}, *pitched, *managed;
    size_t pitch;
    cudaStream_t stream;
    cudaEvent_t event;
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    cudaMallocPitch(&pitched, &pitch, sizeof rows[0], 2);
    cudaMemcpy2DAsync(pitched, pitch, rows, sizeof rows[0], sizeof rows[0], 2, cudaMemcpyHostToDevice, stream);
    std::thread([&] { scale<<<2, 3, 0, stream>>>(pitched, pitch); }).join();
    cudaEventRecord(event, stream);
    cudaEventSynchronize(event);
    cudaMemcpy2D(rows, sizeof rows[0], pitched, pitch, sizeof rows[0], 2, cudaMemcpyDeviceToHost);
    HOST(rows[0][0] == 2 && rows[1][2] == 12);

    cudaMallocManaged(&managed, sizeof(int));
    *managed = 21;
    void *arguments[] = {&managed, &pitch};
    HOST(cudaLaunchKernel((void *)scale, 1, 1, arguments) == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess && *managed == 42);

    cudaDeviceProp properties;
    HOST(cudaGetDeviceProperties(&properties, 0) == cudaSuccess && properties.major == 8 && properties.warpSize == 32);
    HOST(cudaFuncSetAttribute(scale, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20) == cudaErrorInvalidValue);
    HOST(cudaGetLastError() == cudaErrorInvalidValue && cudaGetLastError() == cudaSuccess);
    bounded<<<1, 64>>>();
    HOST(cudaGetLastError() != cudaSuccess);
}

static const std::string constructed = "before main";

int main()
{
    try {
        throw std::runtime_error(constructed);
    } catch (const std::exception &error) {
        HOST(error.what() == std::string("before main"));
    }
    float *sum, host_sum;
    __half *half_sum, host_half;
    cudaMalloc(&sum, sizeof *sum);
    cudaMalloc(&half_sum, 4);
    cudaMemset(sum, 0, sizeof *sum);
    cudaMemset(half_sum, 0, 4);
    const int heavier = 14;
    cudaMemcpyToSymbol(weights, &heavier, sizeof heavier, 3 * sizeof(int));

    warps<<<1, 64>>>();
    matrices<<<1, 32>>>();
    atomics<<<2, 64>>>(sum, half_sum);
    numbers<<<1, 1>>>(1, 7, true, Mixed{'x', 2.5, {7, 8, 9}});

    int line, counted[4];
    cudaMemcpyFromSymbol(&line, failed_line, sizeof line);
    cudaMemcpyFromSymbol(counted, counters, sizeof counted);
    cudaMemcpy(&host_sum, sum, sizeof host_sum, cudaMemcpyDeviceToHost);
    cudaMemcpy(&host_half, half_sum, sizeof host_half, cudaMemcpyDeviceToHost);
    HOST(counted[0] == 640 && counted[1] == -63 && counted[2] == 256 && counted[3] == 128);
    HOST(host_sum == 32 && __half2float(host_half) == 128);
    check_runtime();
    if (line)
        printf("line %d fails\n", line);
    return line || host_failures;
}

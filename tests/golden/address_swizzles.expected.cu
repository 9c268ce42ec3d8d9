// Tiles that pointers and integers reach have their addresses swizzled, also in dynamic shared memory.
// RUN:
#include "harness.h"
#include <cuda_fp16.h>
#include <mma.h>
#include <copylift/async.h>

#define LOAD_MATRIX(r, pointer)                                                                                        \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"                                            \
                 : "=r"(r[0]), "=r"(r[1])                                                                              \
                 : "r"((unsigned)__cvta_generic_to_shared(pointer)))
#define LOAD_BOTH(r, pointer) LOAD_MATRIX(r, pointer); LOAD_MATRIX((r + 2), pointer + 8)

__device__ void load_matrix(unsigned *r, unsigned address)
{
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(address));
}

__device__ void multiply(int *d, const unsigned *r)
{
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+r"(d[0]), "+r"(d[1])
                 : "r"(r[0]), "r"(r[1]));
}

template <int Halves> __device__ void fill(__half *to, const __half *from)
{
    // Against bank conflicts. Every access to pool must go through it.
    using pool_swizzle = copylift::address_swizzle<7, 4, 4096>;
    #pragma unroll copylift::unrolled_copies
    for (int i = threadIdx.x * 8; i < Halves; i += 64 * 8)
        copylift::copy_async(pool_swizzle::element(*(uint4 *)(to + i)), *(const uint4 *)(from + i));
}

// Rows of 64 and of 256 bytes share one memory, which the epilogue reads and updates.
template <int stages>
__device__ __forceinline__ void pooled_body(const __half *__restrict__ a, const __half *__restrict__ b, int steps, int *out)
{
    // Against bank conflicts. Every access to pool must go through it.
    using pool_swizzle = copylift::address_swizzle<7, 4, 4096>;
    // CHECK-DAG: :[[@LINE+1]]:30: remark: 'pool' is now swizzled by 128 bytes: {{.*}} to 0 [layout]
    extern __shared__ __half pool[];
    __half *narrow = pool, *wide = pool + 64 * 32;
    const int row = threadIdx.x % 16;
    const unsigned first = (unsigned)__cvta_generic_to_shared(narrow + row * 32);
    int sum[2] = {};
    copylift::pipeline<stages> pipe;
    auto *const narrow_first = narrow;
    auto *const wide_first = wide;
    const auto first_first = first;
    auto prefetch = pipe.prefetcher([&](int t) {
        if (t < steps) {
            auto *const narrow = pipe.in_stage(narrow_first);
            auto *const wide = pipe.in_stage(wide_first);
            fill<64 * 32>(narrow, a + t * 64 * 32);
            fill<16 * 128>(wide, b + t * 16 * 128);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int t = 0; t < steps; t++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(t + 1);
        auto *const wide = pipe.in_stage(wide_first);
        const auto first = pipe.in_stage(first_first);
        for (int k = 0; k < 4; k++) {
            unsigned r[2];
            load_matrix(r, pool_swizzle::address(first + k * 1024 + k * 16, k * 1040));
            multiply(sum, r);
            LOAD_MATRIX(r, pool_swizzle::address(wide + row * 128 + k * 8));
            multiply(sum, r);
        }
    }
    pipe.gather_last(copylift::dynamic_tile{});
    int *words = (int *)pool;
    pool_swizzle::element(words[threadIdx.x]) += sum[0];
    __syncthreads();
    out[threadIdx.x] = pool_swizzle::element(words[63 - threadIdx.x]) + sum[1];
}

__global__ void pooled(const __half *__restrict__ a, const __half *__restrict__ b, int steps, int *out)
{ pooled_body<1>(a, b, steps, out); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
__global__ void pooled_staged(const __half *__restrict__ a, const __half *__restrict__ b, int steps, int *out)
{ pooled_body<2>(a, b, steps, out); }

// Halves that are copied one by one go 16 bytes at a time, if they are aligned. The second stage is not static.
template <int stages>
__device__ __forceinline__ void by_elements_body(const __half *__restrict__ a, int steps, int *out)
{
    // Against bank conflicts. Every access to tile must go through it.
    using tile_swizzle = copylift::address_swizzle<7, 3>;
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'tile' is now swizzled by 128 bytes
    __shared__ __align__(128) __align__(16) __half tile_stages[1][256][64];
    auto &tile = tile_stages[0];
    const unsigned first = (unsigned)__cvta_generic_to_shared(tile) + threadIdx.x * 128;
    int sum[2] = {};
    copylift::pipeline<stages> pipe;
    const auto first_first = first;
    auto prefetch = pipe.prefetcher([&](int t) {
        if (t < steps) {
            auto &tile = pipe.spilled_stage(tile_stages, 0, 32768);
            if (!copylift::try_load_tiles<256>(
                    copylift::make_tile<1, 16384>(&tile[0][0], [&](int, int col) { return &a[t * 256 * 64 + col]; })
                        .swizzled(tile_swizzle()))) {
                #pragma unroll 1
                for (int i = threadIdx.x; i < 256 * 64; i += 256)
                    // CHECK-DAG: :[[@LINE+1]]:13: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages
                    tile_swizzle::element(tile[i / 64][i % 64]) = a[t * 256 * 64 + i];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int t = 0; t < steps; t++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(t + 1);
        const auto first = pipe.in_spilled_stage(first_first, tile_stages, 0, 32768);
        for (int k = 0; k < 8; k++) {
            unsigned r[2];
            load_matrix(r, tile_swizzle::address(first + k * 16));
            multiply(sum, r);
        }
    }
    out[threadIdx.x] = sum[0] + sum[1];
}

__global__ void by_elements(const __half *__restrict__ a, int steps, int *out)
{ by_elements_body<1>(a, steps, out); }

__global__ void by_elements_staged(const __half *__restrict__ a, int steps, int *out)
{ by_elements_body<2>(a, steps, out); }

// Launches by_elements, or by_elements_staged where the device and the arguments allow it.
inline void by_elements_launch(copylift::launch_config launch, const __half *__restrict__ a, int steps, int *out)
{
    if (launch.shared_size == 0 &&
        copylift::allow_shared(by_elements_staged, 49152, copylift::spilled_bytes(2, 32768)))
        return launch.with_shared(copylift::spilled_bytes(2, 32768)).run(by_elements_staged, a, steps, out);
    launch.run(by_elements, a, steps, out);
}

// An edit of the argument would reach both loads.
__global__ void repeated_argument(int *out)
{
    // CHECK-DAG: :[[@LINE+1]]:30: remark: 'pool' keeps its layout: an access cannot be sent to another address
    extern __shared__ __half pool[];
    for (int i = threadIdx.x; i < 32 * 64; i += 32)
        pool[i] = __int2half_rn(i);
    __syncthreads();
    unsigned r[4];
    int sum[2] = {};
    LOAD_BOTH(r, pool + threadIdx.x * 64);
    multiply(sum, r + 1);
    out[threadIdx.x] = sum[0];
}

using Operand = nvcuda::wmma::fragment<nvcuda::wmma::matrix_a, 16, 16, 16, __half, nvcuda::wmma::row_major>;

__device__ float first_of_fragment(const __half *corner, int stride)
{
    Operand part;
    nvcuda::wmma::load_matrix_sync(part, corner, stride);
    const unsigned r[2] = {__half_as_ushort(part.x[0]), __half_as_ushort(part.x[7])};
    int sum[2] = {};
    multiply(sum, r);
    return sum[0] + r[0] + r[1];
}

// first_of_fragment, for its caller's tiles as they are now laid out and staged.
__device__ float first_of_fragment_tuned(const __half *corner, int stride)
{
    constexpr bool proved = copylift::gate<sizeof(Operand) == 32>::is_open;
    Operand part;
    nvcuda::wmma::load_matrix_sync(part, corner, stride + (proved ? 8 : 0));
    const unsigned r[2] = {__half_as_ushort(part.x[0]), __half_as_ushort(part.x[7])};
    int sum[2] = {};
    multiply(sum, r);
    return sum[0] + r[0] + r[1];
}

// wmma takes one address for a whole fragment, so only padding serves it. A helper's copy gets the longer rows.
__global__ void fragments(float *out)
{
    // The shared layout changes only where this holds.
    constexpr bool proved = copylift::gate<sizeof(Operand) == 32>::is_open;
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'tile' is now padded by 16 bytes
    __shared__ __align__(32) __half tile[16][64 + (proved ? 8 : 0)];
    for (int i = threadIdx.x; i < 16 * 64; i += 32)
        tile[i / 64][i % 64] = i;
    __syncthreads();
    for (int k = 0; k < 64; k += 16)
        out[threadIdx.x] += first_of_fragment_tuned(&tile[0][k], 64);
}

// A cast of the whole array counts in the old layout, and the view moves what it names.
__global__ void cast_fragments(const uint4 *__restrict__ in, int steps, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<sizeof(Operand) == 32>::is_open;
    constexpr int stages = proved ? 2 : 1;
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'rows' is now padded by 16 bytes
    __shared__ __align__(32) __half rows_stages[stages][16][64 + (proved ? 8 : 0)];
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'flat' is now padded by 16 bytes
    __shared__ __align__(32) __half flat_stages[stages][16 * 32 + (proved ? 128 : 0)];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int t) {
        if (t < steps) {
            const auto rows = copylift::padded_view<64, proved ? 8 : 0>(rows_stages[pipe.current_stage()]);
            const auto flat = copylift::padded_view<32, proved ? 8 : 0>(flat_stages[pipe.current_stage()]);
            #pragma unroll copylift::unrolled_copies
            for (int i = threadIdx.x; i < 64; i += 32) {
                copylift::copy_async_if(proved, rows.moved(((uint4 *)rows.data())[i]), in[t * 192 + i]);
                copylift::copy_async_if(proved, rows.moved(*((uint4 *)&rows[0][0] + 64 + i)), in[t * 192 + 64 + i]);
                copylift::copy_async_if(proved, flat.moved(reinterpret_cast<uint4 *>(flat.data())[i]), in[t * 192 + 128 + i]);
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int t = 0; t < steps; t++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(t + 1);
        const auto rows = copylift::padded_view<64, proved ? 8 : 0>(rows_stages[pipe.current_stage()]);
        const auto flat = copylift::padded_view<32, proved ? 8 : 0>(flat_stages[pipe.current_stage()]);
        sum += first_of_fragment_tuned(&rows[0][16], 64) + first_of_fragment_tuned(&rows[0][48], 64);
        sum += first_of_fragment_tuned(flat + 16, 32) + rows.moved(((const unsigned short *)rows.data())[threadIdx.x * 31]);
    }
    out[threadIdx.x] = sum;
}

__global__ void pooled_fragments(float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:30: remark: 'pool' keeps its layout: wmma needs padding
    extern __shared__ __half pool[];
    for (int i = threadIdx.x; i < 16 * 64; i += 32)
        pool[i] = __int2half_rn(i);
    __syncthreads();
    out[threadIdx.x] = first_of_fragment(pool, 64);
}

// The launch's size may leave a part of a line. The kernel then moves nothing.
__global__ void columns(const float *in, float *out, int last)
{
    // Against bank conflicts. Every access to cells must go through it.
    using cells_swizzle = copylift::address_swizzle<7, 3, 128>;
    // CHECK-DAG: :[[@LINE+1]]:29: remark: 'cells' is now swizzled by 128 bytes
    extern __shared__ float cells[];
    if (!copylift::try_load_tiles<32>(
            copylift::make_tile<1, 1024>(&cells[0], [&](int, int col) { return &in[col]; })
                .swizzled(cells_swizzle())
                .only_where([&](int, int col) { return col <= last; }))) {
        for (int i = threadIdx.x; i < 32 * 32; i += 32)
            if (i <= last)
                cells_swizzle::element(cells[i]) = in[i];
    }
    copylift::wait_all();
    __syncthreads();
    out[threadIdx.x] = cells_swizzle::element(cells[threadIdx.x * 32]);
}

struct Position { float4 xyzw; };
struct Mass { float mass; };
struct Body : Position, Mass {};
struct Column {
    const float *top;
    __device__ operator const float *() const { return top + threadIdx.x * 32; }
};
__device__ float mass_of(const Mass *body) { return *(const float *)body; }

// mass_of, for its caller's tiles as they are now laid out and staged.
__device__ float mass_of_tuned(const Mass *body) {
    // Against bank conflicts. Every access to cells must go through it.
    using cells_swizzle = copylift::address_swizzle<7, 3, 128>;
 return cells_swizzle::element(*(const float *)body); }
__device__ float value_at(const float *cell) { return *cell; }

// value_at, for its caller's tiles as they are now laid out and staged.
__device__ float value_at_tuned(const float *cell) {
    // Against bank conflicts. Every access to cells must go through it.
    using cells_swizzle = copylift::address_swizzle<7, 3, 128>;
 return cells_swizzle::element(*cell); }

// These arguments become the address only by a conversion, so the swizzle goes into the helper.
__global__ void converted_arguments(const float *in, float *out)
{
    // Against bank conflicts. Every access to cells must go through it.
    using cells_swizzle = copylift::address_swizzle<7, 3, 128>;
    // CHECK-DAG: :[[@LINE+1]]:29: remark: 'cells' is now swizzled by 128 bytes
    extern __shared__ float cells[];
    if (!copylift::try_load_tiles<32>(
            copylift::make_tile<1, 1024>(&cells[0], [&](int, int col) { return &in[col]; })
                .swizzled(cells_swizzle()))) {
        for (int i = threadIdx.x; i < 32 * 32; i += 32)
            cells_swizzle::element(cells[i]) = in[i];
    }
    copylift::wait_all();
    __syncthreads();
    const Column column{cells};
    out[threadIdx.x] = mass_of_tuned((Body *)cells + threadIdx.x * 4) + value_at_tuned(column) + value_at_tuned({cells + threadIdx.x * 32 + 8});
}

#define LOAD_MASS(r, body)                                                                                             \
    asm volatile("ld.shared.b32 %0, [%1];" : "=r"(r) : "r"((unsigned)__cvta_generic_to_shared((const Mass *)(body))))

__global__ void converted_operand(unsigned *out)
{
    // CHECK-DAG: :[[@LINE+1]]:32: remark: 'words' keeps its layout: an access cannot be sent to another address
    extern __shared__ unsigned words[];
    for (int i = threadIdx.x; i < 32 * 32; i += 32)
        words[i] = i;
    __syncthreads();
    unsigned r[2];
    int sum[2] = {};
    LOAD_MASS(r[0], (Body *)words + threadIdx.x * 4);
    r[1] = words[threadIdx.x * 32];
    multiply(sum, r);
    out[threadIdx.x] = sum[0] + r[0];
}

int main()
{
    converted_operand<<<1, 32, 4096>>>(numbers<unsigned>(32));
    converted_arguments<<<1, 32, 4096>>>(numbers<float>(1024), numbers<float>(32));
    for (int bytes : {8192, 8192 + 128})
        { if (copylift::staged_bytes(2, bytes) <= 40960)
            pooled_staged<<<1, 64, copylift::staged_bytes(2, bytes)>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 2, numbers<int>(64));
        else
            pooled<<<1, 64, bytes>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 2, numbers<int>(64)); }
    if (copylift::staged_bytes(2, 8192) <= 40960)
        pooled_staged<<<1, 64, copylift::staged_bytes(2, 8192)>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 3, numbers<int>(64));
    else
        pooled<<<1, 64, 8192>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 3, numbers<int>(64));
    for (int offset : {0, 1})
        by_elements_launch(copylift::launch_config(1, 256), numbers<__half>(2 * 256 * 64, offset), 2, numbers<int>(256));
    repeated_argument<<<1, 32, 4096>>>(numbers<int>(32));
    fragments<<<1, 32>>>(numbers<float>(32));
    cast_fragments<<<1, 32>>>((uint4 *)numbers<__half>(3 * 192 * 8), 3, numbers<float>(32));
    pooled_fragments<<<1, 32, 2048>>>(numbers<float>(32));
    for (int last : {1023, 992})
        columns<<<1, 32, (last + 1) * sizeof(float)>>>(numbers<float>(1024), numbers<float>(32), last);
    return finish();
}

// Matrix instructions as inline PTX, shared addresses in integers, and `if constexpr`.
// RUN:
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cstdint>
#include <type_traits>
#include "harness.h"
#include <copylift/async.h>

constexpr int DEPTH = 64;

#define LOAD_X2(r, address) \
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];" : "=r"(r[0]), "=r"(r[1]) : "r"(address) : "memory")

__device__ uint32_t shared_address(const void *pointer)
{
    uint32_t address;
    asm("{ .reg .u64 t; cvta.to.shared.u64 t, %1; cvt.u32.u64 %0, t; }" : "=r"(address) : "l"(pointer));
    return address;
}

template <int Count> __device__ void load(uint32_t (&r)[Count], uint32_t address)
{
    if constexpr (Count == 4)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"(address));
    else
        LOAD_X2(r, address);
}

__device__ void mma(float *d, const uint32_t *a, const uint32_t *b)
{
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]) : "memory");
}

template <int Width> __device__ int swizzled(int row, int chunk)
{
    if constexpr (Width >= 64)
        return chunk ^ row % 8;
    else
        return chunk ^ row / 2 % 4;
}

// Both addresses are taken before the loop. The XOR needs each stage to be aligned to 128 bytes.
__global__ void held_addresses(const uint4 *__restrict__ in, float *__restrict__ out, int steps)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<DEPTH == 64>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ __align__(128) half tile_stages[stages][32 * DEPTH];
    auto &tile = tile_stages[0];
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const uint32_t rows = shared_address(tile) + (warp * 16 + lane % 16) * 128 + (lane / 16 ^ lane % 8) * 16;
    const uint32_t base = __cvta_generic_to_shared(tile), distance = shared_address(tile + lane % 8 * DEPTH) - base;
    float sum[4] = {};
    copylift::pipeline<stages> pipe;
    const auto base_first = base;
    const auto rows_first = rows;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &tile = tile_stages[pipe.current_stage()];
            #pragma unroll copylift::unrolled_copies
            for (int i = threadIdx.x; i < 32 * DEPTH / 8; i += 64)
                // CHECK: :[[@LINE+1]]:13: remark: {{.*}} 16 bytes at a time, {{.}} stages
                copylift::copy_async_if(proved, ((uint4 *)tile)[i / 8 * 8 + swizzled<DEPTH>(i / 8, i % 8)],
                    in[step * 256 + i]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        const auto base = pipe.in_stage(base_first, sizeof(tile_stages[0]));
        const auto rows = pipe.in_stage(rows_first, sizeof(tile_stages[0]));
        for (int k = 0; k < DEPTH / 16; k++) {
            uint32_t a[4], b[2];
            load(a, rows ^ k * 32);
            load(b, base + distance + swizzled<DEPTH>(lane, 2 * k + lane / 8 % 2) * 16);
            mma(sum, a, b);
        }
        if (!proved) __syncthreads();
    }
    for (int e = 0; e < 4; e++)
        out[threadIdx.x * 4 + e] = sum[e];
}

// An offset in the instruction, and an address that is declared before the loop and set in it.
__global__ void offset_operand(const uint4 *__restrict__ in, float *__restrict__ out, int steps)
{
    __shared__ uint4 tile_stages[2][64];
    uint32_t address, a[4], b[2];
    float sum[4] = {};
    copylift::pipeline<2> pipe;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time, {{.}} stages
            copylift::copy_async(tile[threadIdx.x], in[step * 64 + threadIdx.x]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        address = shared_address(&tile[threadIdx.x % 32]);
        load(a, address);
        asm volatile("ld.shared.v2.u32 {%0, %1}, [%2 + %3];" : "=r"(b[0]), "=r"(b[1]) : "r"(address), "n"(512));
        mma(sum, a, b);
    }
    out[threadIdx.x] = sum[0] + sum[3];
}

// No stage could keep the remainder of its address by 48.
__global__ void looks_at_the_address(const uint4 *__restrict__ in, float *__restrict__ out, int steps)
{
    __shared__ uint4 tile[64];
    float sum[4] = {};
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in;
    auto load_ahead = [&](int step) {
        if (step < steps) {
            next_in.load(in[step * 64 + threadIdx.x]);
        }
    };
    load_ahead(0);
    for (int step = 0; step < steps; step++) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: the kernel computes with the bits of the address of 'tile'
        tile[threadIdx.x] = next_in.take(in[step * 64 + threadIdx.x]);
        __syncthreads();
        load_ahead(step + 1);
        uint32_t a[4];
        const uint32_t base = shared_address(tile);
        load(a, base + base % 48 + threadIdx.x % 32 * 16);
        mma(sum, a, a);
        __syncthreads();
    }
    out[threadIdx.x] = sum[0];
}

// With Feeds, each iteration writes the next one's source, so that instantiation must keep one stage and both barriers.
template <bool Feeds> __global__ void discarded(uint4 *data, float *__restrict__ out, int steps)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = Feeds == 0;
    constexpr int stages = proved ? 2 : 1;
    __shared__ uint4 tile_stages[stages][64];
    float sum[4] = {};
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time, {{.}} stages
            copylift::copy_async_if(proved, tile[threadIdx.x], data[step * 64 + threadIdx.x]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        uint32_t a[4];
        load(a, shared_address(&tile[63 - threadIdx.x]));
        mma(sum, a, a);
        if constexpr (Feeds)
            data[step * 64 + 127 - threadIdx.x] = make_uint4(a[0], a[1], a[2], a[3]);
        if (!proved) __syncthreads();
    }
    out[threadIdx.x] = sum[0];
}

// The gate cannot tell these two types apart, but neither branch touches memory.
template <class T> __global__ void by_type(const T *__restrict__ in, float *__restrict__ out, int steps)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<sizeof(T) == 2>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ uint4 tile_stages[stages][64];
    float d[4] = {};
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &tile = tile_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time, {{.}} stages
            copylift::copy_async_if(proved, tile[threadIdx.x], ((const uint4 *)in)[step * 64 + threadIdx.x]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        uint32_t a[4];
        load(a, shared_address(&tile[63 - threadIdx.x]));
        if constexpr (std::is_same<T, half>::value)
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};\n"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]));
        else
            asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};\n"
                         : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]));
        if (!proved) __syncthreads();
    }
    out[threadIdx.x] = d[0];
}

template <int Width> __device__ int swizzled_unless_narrow(int row, int column)
{
    if constexpr (Width == 8)
        return column;
    return column ^ row % 8 * 8;
}

// The discarded return would end the helper, and not the loop that calls it.
__global__ void returns_early(const half *__restrict__ in, float *__restrict__ out, int steps)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<DEPTH == 64>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ __align__(16) half tile_stages[stages][8 * DEPTH];
    float sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &tile = tile_stages[pipe.current_stage()];
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<8, 64>(&tile[0],
                        [&](int tile_row, int tile_col) { return &in[step * 8 * DEPTH + (tile_row * 64 + tile_col)]; })
                        .swizzled(copylift::xor_rows<8, 1, 8>())))) {
                #pragma unroll 1
                for (int i = threadIdx.x; i < 8 * DEPTH; i += 64)
                    // CHECK: :[[@LINE+1]]:13: remark: {{.*}} tile rung, 16 bytes at a time, {{.}} stages
                    tile[i / DEPTH * DEPTH + swizzled_unless_narrow<DEPTH>(i / DEPTH, i % DEPTH)] = in[step * 8 * DEPTH + i];
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        auto &tile = tile_stages[pipe.current_stage()];
        sum += __half2float(tile[threadIdx.x * 7]);
        if (!proved) __syncthreads();
    }
    out[threadIdx.x] = sum;
}

__device__ void touch(const uint4 *row, int count) { asm volatile("prefetch.global.L2 [%0];" ::"l"(row + count)); }
__device__ void shorten(int &count) { count -= threadIdx.x / 64; }

// A discarded call leaves the loop's bound alone, unless it takes it by reference.
template <bool Touches> __global__ void passes_its_bound(const uint4 *__restrict__ in, unsigned *__restrict__ out, int steps, int more)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<Touches == 0>::is_open;
    constexpr int stages = proved ? 2 : 1;
    __shared__ uint4 first_stages[stages][64], second[64];
    unsigned sum = 0;
    copylift::pipeline<stages> pipe;
    auto prefetch = pipe.prefetcher([&](int step) {
        if (step < steps) {
            auto &first = first_stages[pipe.current_stage()];
            // CHECK: :[[@LINE+1]]:9: remark: {{.*}} 16 bytes at a time, {{.}} stages
            copylift::copy_async_if(proved, first[threadIdx.x], in[step * 64 + threadIdx.x]);
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int step = 0; step < steps; step++) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(step + 1);
        auto &first = first_stages[pipe.current_stage()];
        if constexpr (Touches)
            touch(in, steps);
        sum += first[63 - threadIdx.x].x;
        if (!proved) __syncthreads();
    }
    // take() returns what load() read an iteration earlier: keep their operands alike.
    copylift::prefetched<> next_in(proved);
    auto load_ahead = [&](int step) {
        if (step < more) {
            next_in.load(in[step * 64 + threadIdx.x]);
        }
    };
    if (proved) load_ahead(0);
    for (int step = 0; step < more; step++) {
        // CHECK: :[[@LINE+1]]:9: remark: not asynchronous: threads may make different numbers
        second[threadIdx.x] = next_in.take(in[step * 64 + threadIdx.x]);
        __syncthreads();
        if (proved) load_ahead(step + 1);
        if constexpr (Touches)
            shorten(more);
        sum += second[63 - threadIdx.x].y;
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    uint4 *in = (uint4 *)numbers<half>(5 * 256 * 8);
    held_addresses<<<1, 64>>>(in, numbers<float>(256), 5);
    offset_operand<<<1, 64>>>(in, numbers<float>(64), 5);
    looks_at_the_address<<<1, 64>>>(in, numbers<float>(64), 5);
    discarded<false><<<1, 64>>>(in, numbers<float>(64), 5);
    discarded<true><<<1, 64>>>(in, numbers<float>(64), 5);
    by_type<<<1, 64>>>((const half *)in, numbers<float>(64), 5);
    by_type<<<1, 64>>>((const nv_bfloat16 *)in, numbers<float>(64), 5);
    returns_early<<<1, 64>>>((const half *)in, numbers<float>(64), 5);
    passes_its_bound<false><<<1, 64>>>(in, numbers<unsigned>(64), 5, 3);
    return finish();
}

// Direct-to-LDS loads apply a swizzle of addresses to their sources. The fallback's helper applies it to its stores.
// RUN: --target gfx950
#include "harness.h"
#include <copylift/async.h>

typedef _Float16 f16;
typedef f16 f16x4 __attribute__((ext_vector_type(4)));
typedef float f32x4 __attribute__((ext_vector_type(4)));

__device__ void fill(f16 *to, const f16 *from, int stride)
{
    for (int i = threadIdx.x; i < 32 * 8; i += 64)
        // CHECK-DAG: :[[@LINE+1]]:9: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages
        *(float4 *)(to + i * 8) = *(const float4 *)(from + i / 8 * stride + i % 8 * 8);
}

// fill, with asynchronous copies that its callers may have to wait for.
__device__ void fill_async(f16 *to, const f16 *from, int stride)
{
    constexpr bool proved = copylift::gate<sizeof(f16) == 2 && sizeof(f16x4) == 8>::is_open;
    // Against bank conflicts. Every access to pool must go through it.
    using pool_swizzle = copylift::address_swizzle<8, proved ? 3 : 0, 128>;
    for (int i = threadIdx.x; i < 32 * 8; i += 64)
        // CHECK-DAG: :[[@LINE+1]]:9: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages
        pool_swizzle::element(*(float4 *)(to + i * 8)) = *(const float4 *)(from + i / 8 * stride + i % 8 * 8);
}

template <int launched_stages>
__device__ __forceinline__ void product_body(const f16 *__restrict__ a, int depth, float *out)
{
    // Copies are asynchronous where this holds, and plain otherwise.
    constexpr bool proved = copylift::gate<sizeof(f16) == 2 && sizeof(f16x4) == 8>::is_open;
    constexpr int stages = proved ? launched_stages : 1;
    // Against bank conflicts. Every access to pool must go through it.
    using pool_swizzle = copylift::address_swizzle<8, proved ? 3 : 0, 128>;
    // CHECK-DAG: :[[@LINE+1]]:27: remark: 'pool' is now swizzled by 128 bytes
    extern __shared__ f16 pool[];
    const f16 *own = pool + threadIdx.x % 16 * 64 + threadIdx.x % 64 / 16 * 4;
    f32x4 sum = {};
    copylift::pipeline<stages> pipe;
    auto *const pool_first = pool;
    auto *const own_first = own;
    auto prefetch = pipe.prefetcher([&](int k) {
        if (k < depth) {
            auto *const pool = pipe.in_stage(pool_first);
            if (!(proved && copylift::try_load_tiles<64>(
                    copylift::make_tile<32, 8>((HIP_vector_type<float, 4> *)&pool[0],
                        [&](int r, int c) { return (HIP_vector_type<float, 4> *)(a + k + r * depth + c * 8); })
                        .swizzled(pool_swizzle())))) {
                fill_async(pool, a + k, depth);
            }
        }
        pipe.commit_stage();
    });
    prefetch(0);
    for (int k = 0; k < depth; k += 64) {
        copylift::wait_groups<0>();
        __syncthreads();
        prefetch(k + 64);
        auto *const own = pipe.in_stage(own_first);
        for (int i = 0; i < 64; i += 16)
            sum = __builtin_amdgcn_mfma_f32_16x16x16f16(pool_swizzle::element(*(const f16x4 *)(own + i)), pool_swizzle::element(*(const f16x4 *)(own + 16 * 64 + i)),
                                                        sum, 0, 0, 0);
    }
    out[threadIdx.x] = sum[0] + sum[3];
}

__global__ void product(const f16 *__restrict__ a, int depth, float *out)
{ product_body<1>(a, depth, out); }

// For launches that pass copylift::staged_bytes(2, ...) of shared memory.
__global__ void product_staged(const f16 *__restrict__ a, int depth, float *out)
{ product_body<2>(a, depth, out); }

int main()
{
    if (copylift::staged_bytes(2, 4096) <= 40960)
        product_staged<<<1, 64, copylift::staged_bytes(2, 4096)>>>(numbers<f16>(32 * 192), 192, numbers<float>(64));
    else
        product<<<1, 64, 4096>>>(numbers<f16>(32 * 192), 192, numbers<float>(64));
    for (int threads : {128})
        { if (copylift::staged_bytes(2, 4096) <= 40960)
            product_staged<<<1, threads, copylift::staged_bytes(2, 4096)>>>(numbers<f16>(32 * 128), 128, numbers<float>(128));
        else
            product<<<1, threads, 4096>>>(numbers<f16>(32 * 128), 128, numbers<float>(128)); }
    return finish();
}

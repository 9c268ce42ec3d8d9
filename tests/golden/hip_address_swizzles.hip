// Direct-to-LDS loads apply a swizzle of addresses to their sources. The fallback's helper applies it to its stores.
// RUN: --target gfx950
#include "harness.h"

typedef _Float16 f16;
typedef f16 f16x4 __attribute__((ext_vector_type(4)));
typedef float f32x4 __attribute__((ext_vector_type(4)));

__device__ void fill(f16 *to, const f16 *from, int stride)
{
    for (int i = threadIdx.x; i < 32 * 8; i += 64)
        // CHECK-DAG: :[[@LINE+1]]:9: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages
        *(float4 *)(to + i * 8) = *(const float4 *)(from + i / 8 * stride + i % 8 * 8);
}

__global__ void product(const f16 *__restrict__ a, int depth, float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:27: remark: 'pool' is now swizzled by 128 bytes
    extern __shared__ f16 pool[];
    const f16 *own = pool + threadIdx.x % 16 * 64 + threadIdx.x % 64 / 16 * 4;
    f32x4 sum = {};
    for (int k = 0; k < depth; k += 64) {
        fill(pool, a + k, depth);
        __syncthreads();
        for (int i = 0; i < 64; i += 16)
            sum = __builtin_amdgcn_mfma_f32_16x16x16f16(*(const f16x4 *)(own + i), *(const f16x4 *)(own + 16 * 64 + i),
                                                        sum, 0, 0, 0);
        __syncthreads();
    }
    out[threadIdx.x] = sum[0] + sum[3];
}

int main()
{
    product<<<1, 64, 4096>>>(numbers<f16>(32 * 192), 192, numbers<float>(64));
    for (int threads : {128})
        product<<<1, threads, 4096>>>(numbers<f16>(32 * 128), 128, numbers<float>(128));
    return finish();
}

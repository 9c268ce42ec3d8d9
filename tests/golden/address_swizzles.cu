// Tiles that pointers and integers reach have their addresses swizzled, also in dynamic shared memory.
// RUN:
#include "harness.h"
#include <cuda_fp16.h>
#include <mma.h>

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
    for (int i = threadIdx.x * 8; i < Halves; i += 64 * 8)
        *(uint4 *)(to + i) = *(const uint4 *)(from + i);
}

// Rows of 64 and of 256 bytes share one memory, which the epilogue reads and updates.
__global__ void pooled(const __half *__restrict__ a, const __half *__restrict__ b, int steps, int *out)
{
    // CHECK-DAG: :[[@LINE+1]]:30: remark: 'pool' is now swizzled by 128 bytes: {{.*}} to 0 [layout]
    extern __shared__ __half pool[];
    __half *narrow = pool, *wide = pool + 64 * 32;
    const int row = threadIdx.x % 16;
    const unsigned first = (unsigned)__cvta_generic_to_shared(narrow + row * 32);
    int sum[2] = {};
    for (int t = 0; t < steps; t++) {
        fill<64 * 32>(narrow, a + t * 64 * 32);
        fill<16 * 128>(wide, b + t * 16 * 128);
        __syncthreads();
        for (int k = 0; k < 4; k++) {
            unsigned r[2];
            load_matrix(r, first + k * 1024 + k * 16);
            multiply(sum, r);
            LOAD_MATRIX(r, wide + row * 128 + k * 8);
            multiply(sum, r);
        }
        __syncthreads();
    }
    int *words = (int *)pool;
    words[threadIdx.x] += sum[0];
    __syncthreads();
    out[threadIdx.x] = words[63 - threadIdx.x] + sum[1];
}

// Halves that are copied one by one go 16 bytes at a time, if they are aligned. The second stage is not static.
__global__ void by_elements(const __half *__restrict__ a, int steps, int *out)
{
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'tile' is now swizzled by 128 bytes
    __shared__ __align__(16) __half tile[256][64];
    const unsigned first = (unsigned)__cvta_generic_to_shared(tile) + threadIdx.x * 128;
    int sum[2] = {};
    for (int t = 0; t < steps; t++) {
        for (int i = threadIdx.x; i < 256 * 64; i += 256)
            // CHECK-DAG: :[[@LINE+1]]:13: remark: {{.*}} tile rung, 16 bytes at a time, 2 stages
            tile[i / 64][i % 64] = a[t * 256 * 64 + i];
        __syncthreads();
        for (int k = 0; k < 8; k++) {
            unsigned r[2];
            load_matrix(r, first + k * 16);
            multiply(sum, r);
        }
        __syncthreads();
    }
    out[threadIdx.x] = sum[0] + sum[1];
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

// wmma takes one address for a whole fragment, so only padding serves it. A helper's copy gets the longer rows.
__global__ void fragments(float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'tile' is now padded by 16 bytes
    __shared__ __align__(32) __half tile[16][64];
    for (int i = threadIdx.x; i < 16 * 64; i += 32)
        tile[i / 64][i % 64] = i;
    __syncthreads();
    for (int k = 0; k < 64; k += 16)
        out[threadIdx.x] += first_of_fragment(&tile[0][k], 64);
}

// A cast of the whole array counts in the old layout, and the view moves what it names.
__global__ void cast_fragments(const uint4 *__restrict__ in, int steps, float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'rows' is now padded by 16 bytes
    __shared__ __align__(32) __half rows[16][64];
    // CHECK-DAG: :[[@LINE+1]]:37: remark: 'flat' is now padded by 16 bytes
    __shared__ __align__(32) __half flat[16 * 32];
    float sum = 0;
    for (int t = 0; t < steps; t++) {
        for (int i = threadIdx.x; i < 64; i += 32) {
            ((uint4 *)rows)[i] = in[t * 192 + i];
            *((uint4 *)&rows[0][0] + 64 + i) = in[t * 192 + 64 + i];
            reinterpret_cast<uint4 *>(flat)[i] = in[t * 192 + 128 + i];
        }
        __syncthreads();
        sum += first_of_fragment(&rows[0][16], 64) + first_of_fragment(&rows[0][48], 64);
        sum += first_of_fragment(flat + 16, 32) + ((const unsigned short *)rows)[threadIdx.x * 31];
        __syncthreads();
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
    // CHECK-DAG: :[[@LINE+1]]:29: remark: 'cells' is now swizzled by 128 bytes
    extern __shared__ float cells[];
    for (int i = threadIdx.x; i < 32 * 32; i += 32)
        if (i <= last)
            cells[i] = in[i];
    __syncthreads();
    out[threadIdx.x] = cells[threadIdx.x * 32];
}

struct Position { float4 xyzw; };
struct Mass { float mass; };
struct Body : Position, Mass {};
struct Column {
    const float *top;
    __device__ operator const float *() const { return top + threadIdx.x * 32; }
};
__device__ float mass_of(const Mass *body) { return *(const float *)body; }
__device__ float value_at(const float *cell) { return *cell; }

// These arguments become the address only by a conversion, so the swizzle goes into the helper.
__global__ void converted_arguments(const float *in, float *out)
{
    // CHECK-DAG: :[[@LINE+1]]:29: remark: 'cells' is now swizzled by 128 bytes
    extern __shared__ float cells[];
    for (int i = threadIdx.x; i < 32 * 32; i += 32)
        cells[i] = in[i];
    __syncthreads();
    const Column column{cells};
    out[threadIdx.x] = mass_of((Body *)cells + threadIdx.x * 4) + value_at(column) + value_at({cells + threadIdx.x * 32 + 8});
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
        pooled<<<1, 64, bytes>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 2, numbers<int>(64));
    pooled<<<1, 64, 8192>>>(numbers<__half>(3 * 2048), numbers<__half>(3 * 2048), 3, numbers<int>(64));
    for (int offset : {0, 1})
        by_elements<<<1, 256>>>(numbers<__half>(2 * 256 * 64, offset), 2, numbers<int>(256));
    repeated_argument<<<1, 32, 4096>>>(numbers<int>(32));
    fragments<<<1, 32>>>(numbers<float>(32));
    cast_fragments<<<1, 32>>>((uint4 *)numbers<__half>(3 * 192 * 8), 3, numbers<float>(32));
    pooled_fragments<<<1, 32, 2048>>>(numbers<float>(32));
    for (int last : {1023, 992})
        columns<<<1, 32, (last + 1) * sizeof(float)>>>(numbers<float>(1024), numbers<float>(32), last);
    return finish();
}

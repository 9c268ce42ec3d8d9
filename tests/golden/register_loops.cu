// The register rung through helpers, jumps, inner loops of any form, nests, and tables in shared memory.
// RUN: --layout keep -- -std=c++17
#include "harness.h"

template <int ROWS> __device__ void widen(float (&tile)[ROWS][32], const short *from, int pitch, int rows)
{
    if (threadIdx.x >= 32)
        return;
    for (int row = 0; row < ROWS; row++)
        // CHECK-COUNT-2: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        tile[row][threadIdx.x] = row < rows ? from[row * pitch + threadIdx.x] : 0;
}

__device__ float element(const short *from, int i, int n)
{
    if (i >= n)
        return -1;
    return from[i];
}

static __global__ void helpers(const short *a, const short *b, float *out, int n, int rows)
{
    __shared__ float as[2][32], bs[2][32], cs[3][64];
    float sum = 0;
    for (int k = 0; k < n; k += 32) {
        widen(as, a + k, n, rows);
        widen(bs, b + k, n, 2);
        for (int i = 0; i < 3; i++)
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            cs[i][threadIdx.x] = element(b, k + i * 64 + threadIdx.x, n);
        __syncthreads();
        sum = 2 * sum + as[threadIdx.x / 32][31 - threadIdx.x % 32] * bs[1][threadIdx.x % 7] + cs[k % 3][63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// The prefetch passes over the blocks that the mask leaves out, and stops where the loop will.
static __global__ void jumps(const short *in, const int *mask, float *out, int n, int last)
{
    __shared__ float s[32];
    float sum = 0;
    for (int b = 0; b < n; b++) {
        if (mask[b] % 3 == 0)
            continue;
        if (b > last)
            break;
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = in[b * 32 + threadIdx.x];
        __syncthreads();
        if (threadIdx.x % 5 == b)
            continue;
        sum = 2 * sum + s[31 - threadIdx.x];
    }
    out[threadIdx.x] = sum;
}

static __global__ void ends_by_its_data(const short *in, float *out, int n)
{
    __shared__ float s[32];
    for (int b = 0; b < n; b++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [break-not-ahead]
        s[threadIdx.x] = in[b * 32 + threadIdx.x];
        __syncthreads();
        if (s[0] > 40)
            return;
        __syncthreads();
    }
    out[threadIdx.x] = 1;
}

// A thread makes from none to more loads than it has registers for.
static __global__ void any_count(const short *in, float *out, int n, int width)
{
    __shared__ float s[256], u[64];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        for (int i = threadIdx.x; i < width; i += blockDim.x) {
            if (i % 7 == k) {
                s[i] = 0;
                continue;
            }
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            s[i] = in[k * width + i];
        }
        int j = threadIdx.x;
        while (j < 64) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            u[j] = in[k + j % width];
            j += blockDim.x;
        }
        __syncthreads();
        sum = 2 * sum + s[(threadIdx.x * 37) % width] * u[63 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

static __global__ void short_inner_loop(const float *in, float *out, int n)
{
    __shared__ float s[32];
    float sum = 0;
    for (int k = 0; k < n; k += 64)
        for (int half = 0; half < 2; half++) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} [register-prefetch]
            s[threadIdx.x] = in[k + 32 * half + threadIdx.x];
            __syncthreads();
            sum = 2 * sum + s[31 - threadIdx.x];
            __syncthreads();
        }
    out[threadIdx.x] = sum;
}

static __global__ void nest(const short *a, const float *b, float *out, int n)
{
    __shared__ float as[32], bs[32];
    float sum = 0;
    for (int i = 0; i < n; i += 32) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        as[threadIdx.x] = a[i + threadIdx.x];
        for (int j = 0; j < n; j += 32) {
            // CHECK: :[[@LINE+1]]:13: remark: {{.*}} stages [async-
            bs[threadIdx.x] = b[j + threadIdx.x];
            __syncthreads();
            sum = sum / 2 + as[31 - threadIdx.x] * bs[threadIdx.x ^ 1];
            __syncthreads();
        }
    }
    out[threadIdx.x] = sum;
}

static __global__ void table(const short *in, const int *rows, float *out, int n)
{
    __shared__ int starts[32];
    __shared__ float s[32];
    starts[threadIdx.x] = rows[threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = in[starts[31 - threadIdx.x] + k];
        __syncthreads();
        sum = 2 * sum + s[threadIdx.x ^ 3];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// Only the barrier in the loop publishes the table.
static __global__ void late_table(const short *in, const int *rows, float *out, int n)
{
    __shared__ int starts[32];
    __shared__ float s[32];
    starts[threadIdx.x] = rows[threadIdx.x] / 2;
    float sum = 0;
    for (int k = 0; k < n; k++) {
        __syncthreads();
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched into registers: {{.*}} [address-not-ahead]
        s[threadIdx.x] = in[starts[31 - threadIdx.x] + k];
        __syncthreads();
        sum = 2 * sum + s[threadIdx.x ^ 3];
    }
    out[threadIdx.x] = sum;
}

struct Arguments {
    const int *in;
    int *out;
    int rows;
};

static __device__ void reverse_rows(Arguments p)
{
    __shared__ int s[32];
    for (int row = 0; row < p.rows; row++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = p.in[row * 32 + threadIdx.x] + 1;
        __syncthreads();
        p.out[row * 32 + threadIdx.x] = s[31 - threadIdx.x];
        __syncthreads();
    }
}

static __global__ void in_struct(Arguments p)
{
    reverse_rows(p);
}

// No other block can write what is read through a __restrict__ pointer, whatever the atomic tells.
static __global__ void unpacked(const unsigned *__restrict__ in, unsigned *counter, unsigned *out, int n)
{
    __shared__ unsigned s[32];
    unsigned sum = 0;
    for (int k = 0; k < n; k++) {
        unsigned nibbles;
        asm("and.b32 %0, %1, 0x0f0f0f0f;" : "=r"(nibbles) : "r"(in[k * 32 + threadIdx.x]));
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = nibbles;
        __syncthreads();
        sum = 2 * sum + s[31 - threadIdx.x] + atomicAdd(&counter[threadIdx.x], 1);
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

// A row is written only after it is read, unless the block is wider than a row.
static __global__ void in_place(int *rows, int n)
{
    __shared__ int s[64];
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = rows[k * 32 + threadIdx.x];
        __syncthreads();
        rows[k * 32 + threadIdx.x] = s[blockDim.x - 1 - threadIdx.x] + k;
        __syncthreads();
    }
}

static __global__ void feeds_next_row(int *rows, int n)
{
    __shared__ int s[32];
    for (int k = 0; k < n; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: not prefetched: {{.*}} [source-may-be-written]
        s[threadIdx.x] = rows[k * 32 + threadIdx.x];
        __syncthreads();
        rows[k * 32 + 1 + threadIdx.x] = s[31 - threadIdx.x];
        __syncthreads();
    }
}

// Only the first barrier orders the first row's load after the store that ended the last pass.
static __global__ void passes_in_place(int *rows, int n)
{
    __shared__ int s[32];
    for (int pass = 0; pass < n; pass++) {
        for (int k = 0; k < n; k++) {
            __syncthreads();
            // CHECK: :[[@LINE+1]]:13: remark: not prefetched: {{.*}} [source-may-be-written]
            s[threadIdx.x] = rows[k * 32 + threadIdx.x];
            __syncthreads();
            rows[k * 32 + 31 - threadIdx.x] = s[threadIdx.x ^ 1] + pass;
        }
    }
}

// The pointers and the bounds are loaded, so the kernel can compare them only just before the loop.
static __global__ void batches(int *const *pointers, const int *bounds)
{
    __shared__ int s[32];
    const int *in = pointers[0];
    int *out = pointers[1];
    const int first = bounds[0] % 2, end = 3 + bounds[1] % 3;
    for (int k = first; k < end; k++) {
        // CHECK: :[[@LINE+1]]:9: remark: {{.*}} [register-prefetch]
        s[threadIdx.x] = in[k * 32 + threadIdx.x];
        __syncthreads();
        out[k * 32 + threadIdx.x] = s[31 - threadIdx.x] + k;
        __syncthreads();
    }
}

struct Pair {
    short halves[2];
    __device__ explicit Pair(int bits) { memcpy(halves, &bits, sizeof bits); }
    __device__ short operator[](int i) const { return halves[i]; }
};

template <bool IS_PACKED> static __global__ void chosen_form(const int *in, float *out, int n)
{
    __shared__ float s[64];
    float sum = 0;
    for (int k = 0; k < n; k++) {
        if constexpr (!IS_PACKED) {
            s[threadIdx.x] = s[32 + threadIdx.x] = k;
        } else {
            const Pair pair(in[k * 32 + threadIdx.x]);
            for (int i = 0; i < 2; i++)
                // CHECK: :[[@LINE+1]]:17: remark: {{.*}} [register-prefetch]
                s[2 * threadIdx.x + i] = pair[i];
        }
        __syncthreads();
        sum = 2 * sum + s[63 - threadIdx.x] + s[threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}

int main()
{
    for (int n : {0, 32, 160})
        helpers<<<1, 64>>>(numbers<short>(n), numbers<short>(2 * n), numbers<float>(64), n, 1);
    for (int last : {-1, 0, 5, 11})
        jumps<<<1, 32>>>(numbers<short>(32 * (last + 1)), numbers<int>(12), numbers<float>(32), 12, last);
    ends_by_its_data<<<1, 32>>>(numbers<short>(256), numbers<float>(32), 8);
    for (int width : {5, 128, 250})
        any_count<<<1, 32>>>(numbers<short>(4 * width + 64), numbers<float>(32), 4, width);
    for (int n : {0, 192}) {
        short_inner_loop<<<1, 32>>>(numbers<float>(n), numbers<float>(32), n);
        nest<<<1, 32>>>(numbers<short>(n), numbers<float>(n), numbers<float>(32), n);
    }
    table<<<1, 32>>>(numbers<short>(68), numbers<int>(32), numbers<float>(32), 5);
    late_table<<<1, 32>>>(numbers<short>(68), numbers<int>(32), numbers<float>(32), 5);
    int *rows = numbers<int>(192);
    in_struct<<<1, 32>>>({numbers<int>(160), numbers<int>(160), 5});
    in_struct<<<1, 32>>>({rows, rows + 32, 5});
    unpacked<<<1, 32>>>(numbers<unsigned>(160), numbers<unsigned>(32), numbers<unsigned>(32), 5);
    in_place<<<1, 32>>>(numbers<int>(160), 5);
    volatile int wide = 64;
    in_place<<<1, wide>>>(numbers<int>(192), 5);
    feeds_next_row<<<1, 32>>>(numbers<int>(161), 5);
    passes_in_place<<<1, 32>>>(numbers<int>(32), 1);
    for (int *out : {numbers<int>(160), rows + 32}) {
        int *const pointers[] = {rows, out}, **table;
        cudaMalloc(&table, sizeof pointers);
        cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
        batches<<<1, 32>>>(table, numbers<int>(2));
    }
    chosen_form<true><<<1, 32>>>(numbers<int>(160), numbers<float>(32), 5);
    chosen_form<false><<<1, 32>>>(nullptr, numbers<float>(32), 5);
    return finish();
}

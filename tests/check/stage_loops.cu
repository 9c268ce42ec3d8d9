// Multi-stage cp.async loops, in the forms that people write them. Those named _bug have the usual mistake.
#include <cstdint>
#include <cuda_pipeline.h>
#define T 16
#define INDICES                                                                                                        \
    int tx = threadIdx.x, ty = threadIdx.y, row = blockIdx.y * T + ty, col = blockIdx.x * T + tx;                      \
    float s = 0
#define PARAMETERS const float *A, const float *B, float *C, int M, int N, int K
#define LOAD(st, k)                                                                                                    \
    do {                                                                                                               \
        __pipeline_memcpy_async(&a[st][ty][tx], &A[row * K + (k) + tx], 4);                                            \
        __pipeline_memcpy_async(&b[st][ty][tx], &B[((k) + ty) * N + col], 4);                                          \
    } while (0)
#define MULTIPLY(st)                                                                                                   \
    for (int j = 0; j < T; j++)                                                                                        \
    s += a[st][ty][j] * b[st][j][tx]
#define STAGES_OF_A_AND_B(n) __shared__ float a[n][T][T], b[n][T][T]

__global__ void ternary_wait(PARAMETERS)
{
    INDICES;
    STAGES_OF_A_AND_B(2);
    int tiles = (K + T - 1) / T;
    LOAD(0, 0);
    __pipeline_commit();
    for (int t = 0; t < tiles; t++) {
        bool more = t + 1 < tiles;
        if (more) {
            LOAD((t + 1) & 1, (t + 1) * T);
            __pipeline_commit();
        }
        __pipeline_wait_prior(more ? 1 : 0);
        __syncthreads();
        MULTIPLY(t & 1);
        __syncthreads();
    }
    C[row * N + col] = s;
}

__global__ void not_last(PARAMETERS)
{
    INDICES;
    STAGES_OF_A_AND_B(2);
    int tiles = K / T;
    LOAD(0, 0);
    __pipeline_commit();
    for (int t = 0; t < tiles; t++) {
        if (t != tiles - 1) {
            LOAD((t + 1) % 2, (t + 1) * T);
            __pipeline_commit();
        }
        if (t == tiles - 1)
            __pipeline_wait_prior(0);
        else
            __pipeline_wait_prior(1);
        __syncthreads();
        MULTIPLY(t % 2);
        __syncthreads();
    }
    C[row * N + col] = s;
}

__global__ void not_last_bug(PARAMETERS)
{
    INDICES;
    STAGES_OF_A_AND_B(2);
    int tiles = K / T;
    LOAD(0, 0);
    __pipeline_commit();
    for (int t = 0; t < tiles; t++) {
        if (t != tiles - 1) {
            LOAD((t + 1) % 2, (t + 1) * T);
            __pipeline_commit();
        }
        __pipeline_wait_prior(1);
        __syncthreads();
        MULTIPLY(t % 2); // possible wait-count
        __syncthreads();
    }
    C[row * N + col] = s;
}

__global__ void dyn_stages(PARAMETERS)
{
    INDICES;
    extern __shared__ float sm[];
    int t = ty * T + tx;
    float *buf[2] = {sm, sm + T * T};
    __pipeline_memcpy_async(buf[0] + t, &A[row * K + tx], 4);
    __pipeline_commit();
    for (int k = 0; k < K; k++) {
        __pipeline_wait_prior(0);
        __syncthreads();
        if (k + 1 < K) {
            __pipeline_memcpy_async(buf[(k + 1) & 1] + t, &A[row * K + k + T + tx], 4);
            __pipeline_commit();
        }
        for (int j = 0; j < T; j++)
            s += buf[k & 1][j * T + tx];
    }
    C[row * N + col] = s;
}

__global__ void carve_bug(const float *in, float *out)
{
    extern __shared__ char raw[];
    float *x = (float *)raw;
    float *y = (float *)(raw + blockDim.x);
    int t = threadIdx.x;
    x[t] = in[t];
    y[t] = in[t] * 2; // definite write-after-write
    __syncthreads();
    out[t] = x[t] + y[t];
}

__global__ void carve_warp(const float *in, float *out, int n)
{
    extern __shared__ float sm[];
    int w = threadIdx.x / 32, l = threadIdx.x % 32, warps = blockDim.x / 32;
    float *mine = sm + w * n, *sums = sm + warps * n;
    for (int i = l; i < n; i += 32)
        mine[i] = in[w * n + i];
    __syncwarp();
    float v = 0;
    for (int i = 0; i < n; i++)
        v += mine[i];
    if (l == 0)
        sums[w] = v;
    __syncthreads();
    out[threadIdx.x] = sums[0];
}
#define STAGES_OF_A_AND_B(n) __shared__ float a[n][T][T], b[n][T][T]

#include <cuda_fp16.h>

__device__ __forceinline__ void cp16(void *d, const void *s, bool p = true)
{
    asm volatile("{\n .reg .pred p;\n setp.ne.b32 p, %2, 0;\n @p cp.async.cg.shared.global [%0], [%1], 16;\n}" ::"r"(
                     (unsigned)__cvta_generic_to_shared(d)),
                 "l"(s), "r"((int)p));
}
#define COMMIT asm volatile("cp.async.commit_group;\n" ::)
#define WAIT(n) asm volatile("cp.async.wait_group %0;\n" ::"n"(n))

__global__ void guarded_stage(PARAMETERS)
{
    INDICES;
    STAGES_OF_A_AND_B(3);
    int tiles = K / T, wr = 2, rd = 0, next = 2;
    for (int p = 0; p < 2; p++) {
        if (p < tiles)
            LOAD(p, p * T);
        __pipeline_commit();
    }
    for (int t = 0; t < tiles; t++) {
        __pipeline_wait_prior(1);
        __syncthreads();
        if (next < tiles) {
            LOAD(wr, next * T);
            next++;
            wr = (wr + 1) % 3;
        }
        __pipeline_commit();
        MULTIPLY(rd);
        rd = (rd + 1) % 3;
    }
    C[row * N + col] = s;
}

__global__ void swizzled(PARAMETERS)
{
    __shared__ __align__(16) half sm[2][64 * 64];
    int t = threadIdx.y * 16 + threadIdx.x;
    float s = 0;
    auto at = [](int r, int c) { return r * 64 + ((c ^ (r & 7)) << 3); };
    auto load = [&](int st, int k) {
        for (int i = t; i < 512; i += 256)
            cp16(&sm[st][at(i / 8, i % 8)], A + k + i * 4, i < M);
        COMMIT;
    };
    load(0, 0);
    for (int k = 0; k < K; k++) {
        if (k + 1 < K) {
            load((k + 1) & 1, k + 1);
            WAIT(1);
        } else
            WAIT(0);
        __syncthreads();
        for (int j = 0; j < 8; j++)
            s += __half2float(sm[k & 1][at(t % 64, j)]);
        __syncthreads();
    }
    C[t] = s;
}

// The count is right, but only the thread's own copies are then complete.
__global__ void no_barrier_bug(PARAMETERS)
{
    INDICES;
    STAGES_OF_A_AND_B(2);
    LOAD(0, 0);
    __pipeline_commit();
    for (int t = 0; t < K; t++) {
        __syncthreads();
        if (t + 1 < K) {
            LOAD((t + 1) & 1, (t + 1) * T);
            __pipeline_commit();
        }
        __pipeline_wait_prior(t + 1 < K);
        MULTIPLY(t & 1); // definite wait-after-barrier
    }
    C[row * N + col] = s;
}

// The stride is used as a mask, so it is taken to be a power of two.
__global__ void bitonic_merge(float *keys, unsigned length)
{
    __shared__ float s[512];
    s[threadIdx.x] = keys[threadIdx.x];
    s[threadIdx.x + 256] = keys[threadIdx.x + 256];
    for (unsigned stride = length / 2; stride > 0; stride >>= 1) {
        __syncthreads();
        const unsigned at = 2 * threadIdx.x - (threadIdx.x & (stride - 1));
        const float low = fminf(s[at], s[at + stride]), high = fmaxf(s[at], s[at + stride]);
        s[at] = low;
        s[at + stride] = high;
    }
    __syncthreads();
    keys[threadIdx.x] = s[threadIdx.x];
}

void launch(float *f, int n, int m)
{
    dim3 b(T, T);
    ternary_wait<<<n, b>>>(f, f, f, n, m, n);
    not_last<<<n, b>>>(f, f, f, n, m, n);
    not_last_bug<<<n, b>>>(f, f, f, n, m, n);
    dyn_stages<<<n, b>>>(f, f, f, n, m, n);
    carve_bug<<<1, 256, n>>>(f, f);
    carve_warp<<<1, 128, n>>>(f, f, n);
    guarded_stage<<<n, b>>>(f, f, f, n, m, n);
    swizzled<<<n, b>>>(f, f, f, n, m, n);
    no_barrier_bug<<<n, b>>>(f, f, f, n, m, n);
    bitonic_merge<<<1, 256>>>(f, n);
}

// Warps with different roles, in inline PTX. Those named _bug have the usual mistake.
#include <cstdint>
#define N 128
#define PARAMETERS const float *in, float *out, int n, const void *map
#define t threadIdx.x

__device__ __forceinline__ uint32_t address(const void *p)
{
    return static_cast<uint32_t>(__cvta_generic_to_shared(p));
}

__device__ __forceinline__ void mb_init(uint32_t b, int c)
{
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(b), "r"(c));
}

__device__ __forceinline__ void mb_expect(uint32_t b, int c)
{
    asm volatile("mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [%0], %1;" ::"r"(b), "r"(c) : "memory");
}

__device__ __forceinline__ void mb_arrive(uint32_t b)
{
    asm volatile("mbarrier.arrive.release.cta.shared::cta.b64 _, [%0];" ::"r"(b) : "memory");
}

__device__ __forceinline__ void mb_wait(uint32_t b, int ph)
{
    asm volatile("{\n\t.reg .pred P1;\n\tLAB_WAIT:\n\tmbarrier.try_wait.parity.acquire.cta.shared::cta.b64 P1, [%0], "
                 "%1, %2;\n\t@P1 bra.uni DONE;\n\tbra.uni LAB_WAIT;\n\tDONE:\n\t}" ::"r"(b),
                 "r"(ph), "r"(0x989680));
}

__device__ __forceinline__ void mb_wait2(uint32_t b, int ph)
{
    uint32_t done = 0;
    while (!done)
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                     : "=r"(done)
                     : "r"(b), "r"(ph)
                     : "memory");
}

__device__ __forceinline__ void tma(uint32_t d, const void *m, int x, uint32_t b)
{
    asm volatile( // possible write-after-read
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
            d),
        "l"(m), "r"(x), "r"(0), "r"(b)
        : "memory");
}

__device__ __forceinline__ bool elect()
{
    uint32_t p = 0;
    asm volatile("{\n.reg .pred %%px;\nelect.sync _|%%px, %1;\n@%%px mov.s32 %0, 1;\n}" : "+r"(p) : "r"(0xFFFFFFFF));
    return p;
}

__device__ __forceinline__ bool elect2()
{
    uint32_t p;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(p));
    return p;
}

__global__ void phase_toggle_bug(PARAMETERS)
{
    __shared__ alignas(128) float s[N];
    __shared__ uint64_t bar;
    const uint32_t b = address(&bar);
    if (t == 0)
        mb_init(b, 1);
    __syncthreads();
    int ph = 0;
    for (int k = 0; k < n; k++) {
        if (t == 0) {
            tma(address(s), map, k, b);
            mb_expect(b, 512);
        }
        mb_wait(b, ph);
        ph ^= 1;
        out[k * N + t] = s[t];
    }
}

__global__ void elected2(PARAMETERS)
{
    __shared__ alignas(128) float s[N];
    __shared__ uint64_t bar;
    const uint32_t b = address(&bar);
    int w = __shfl_sync(~0u, t / 32, 0);
    if (w == 0 && elect2())
        mb_init(b, 1);
    __syncthreads();
    for (int k = 0; k < n; k++) {
        if (w == 0 && elect2()) {
            mb_expect(b, 512);
            tma(address(s), map, k, b);
        }
        mb_wait2(b, k & 1);
        out[k * N + t] = s[t];
        __syncthreads();
    }
}

__global__ void persistent(PARAMETERS)
{
    constexpr int S = 2;
    __shared__ alignas(128) float s[S][N];
    __shared__ uint64_t full[S], empty[S];
    if (t == 0)
        for (int i = 0; i < S; i++) {
            mb_init(address(&full[i]), 1);
            mb_init(address(&empty[i]), 96);
        }
    __syncthreads();
    int it = 0;
    if (t == 0)
        for (int tile = blockIdx.x; tile < n; tile += gridDim.x)
            for (int k = 0; k < 8; k++, it++) {
                int q = it % S;
                mb_wait(address(&empty[q]), (it / S & 1) ^ 1);
                mb_expect(address(&full[q]), 512);
                tma(address(s[q]), map, k, address(&full[q]));
            }
    else if (t >= 32)
        for (int tile = blockIdx.x; tile < n; tile += gridDim.x)
            for (int k = 0; k < 8; k++, it++) {
                int q = it % S;
                mb_wait(address(&full[q]), it / S & 1);
                out[k * N + t] = s[q][t - 32];
                mb_arrive(address(&empty[q]));
            }
}

__global__ void named_zero(PARAMETERS)
{
    __shared__ float s[64];
    if (t < 64)
        for (int k = 0; k < n; k++) {
            s[t] = in[k * 64 + t];
            asm volatile("barrier.sync 0;");
            asm volatile("barrier.sync 0;");
        }
    else
        for (int k = 0; k < n; k++) {
            asm volatile("barrier.sync 0;");
            out[k * N + t] = s[127 - t];
            asm volatile("barrier.sync 0;");
        }
}

__global__ void cp_arrive(PARAMETERS)
{
    __shared__ float s[N];
    __shared__ uint64_t bar;
    if (t == 0)
        mb_init(address(&bar), N);
    __syncthreads();
    for (int k = 0; k < n; k++) {
        asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" ::"r"(address(&s[t])), "l"(in + k * N + t));
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address(&bar)));
        mb_wait(address(&bar), k & 1);
        out[k * N + t] = s[N - 1 - t];
        __syncthreads();
    }
}

void launch(float *f, int n, const void *m)
{
    phase_toggle_bug<<<n, N>>>(f, f, n, m);
    elected2<<<n, N>>>(f, f, n, m);
    persistent<<<n, N>>>(f, f, n, m);
    named_zero<<<n, N>>>(f, f, n, m);
    cp_arrive<<<n, N>>>(f, f, n, m);
}

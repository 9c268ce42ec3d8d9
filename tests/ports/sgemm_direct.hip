// C = A * B with a 64x64x16 tile and 4x4 results a thread: plain with -DBASELINE, else ported to gfx950's direct-to-LDS
// loads with two buffers. The port has been checked by reading its ISA, and has never run on a GPU.
#include <hip/hip_runtime.h>

#define INLINE static __device__ inline __attribute__((always_inline))

enum { BM = 64, BN = 64, BK = 16, THREADS = 256, TILE = BM * BK };
typedef float f4 __attribute__((ext_vector_type(4)));
typedef f4 Acc[4];
struct Src { const float *a, *b; int K, N; };

INLINE void compute(const float *as, const float *bs, Acc &acc) {
  unsigned row = threadIdx.x / 16 * 4, col = threadIdx.x % 16 * 4;
#pragma unroll
  for (int k = 0; k < BK; k++) {
    f4 b = *(const f4 *)&bs[k * BN + col];
#pragma unroll
    for (int i = 0; i < 4; i++) acc[i] += as[(row + i) * BK + k] * b;
  }
}

INLINE void store(float *C, int N, const Acc &acc) {
  size_t row = blockIdx.y * BM + threadIdx.x / 16 * 4, col = blockIdx.x * BN + threadIdx.x % 16 * 4;
  for (int i = 0; i < 4; i++)
    for (int j = 0; j < 4; j++) C[(row + i) * N + col + j] = acc[i][j];
}

#ifdef BASELINE
INLINE void load_tile(Src s, int k0, float *as, float *bs) {
  unsigned t = threadIdx.x;
  f4 a = *(const f4 *)&s.a[(size_t)(4 * t / BK) * s.K + k0 + 4 * t % BK];
  f4 b = *(const f4 *)&s.b[(size_t)(k0 + 4 * t / BN) * s.N + 4 * t % BN];
  *(f4 *)&as[4 * t] = a;
  *(f4 *)&bs[4 * t] = b;
}

extern "C" __global__ __launch_bounds__(THREADS) void sgemm(const float *__restrict__ A,
    const float *__restrict__ B, float *__restrict__ C, int N, int K) {
  Src s = {A + (size_t)blockIdx.y * BM * K, B + blockIdx.x * BN, K, N};
  Acc acc = {};
  __shared__ __attribute__((aligned(16))) float as[TILE], bs[TILE];
  for (int k = 0; k < K; k += BK) {
    load_tile(s, k, as, bs);
    __syncthreads();
    compute(as, bs, acc);
    __syncthreads();
  }
  store(C, N, acc);
}
#else
INLINE void dma(const float *src, float *wave_dst) {
  unsigned m0 = __builtin_amdgcn_readfirstlane((unsigned)(size_t)(__attribute__((address_space(3))) void *)wave_dst);
  asm volatile("s_nop 0\n\tglobal_load_lds_dwordx4 %0, off" ::"v"(src), "{m0}"(m0) : "memory");
}

INLINE void load_tile(Src s, int k0, float *as, float *bs) {
  unsigned e = threadIdx.x * 4, base = __builtin_amdgcn_readfirstlane(threadIdx.x & ~63u) * 4;
  dma(&s.a[(size_t)(e / BK) * s.K + k0 + e % BK], as + base);
  dma(&s.b[(size_t)(k0 + e / BN) * s.N + e % BN], bs + base);
}

extern "C" __global__ __launch_bounds__(THREADS) void sgemm(const float *__restrict__ A,
    const float *__restrict__ B, float *__restrict__ C, int N, int K) {
  Src s = {A + (size_t)blockIdx.y * BM * K, B + blockIdx.x * BN, K, N};
  Acc acc = {};
  __shared__ __attribute__((aligned(16))) float as[2][TILE], bs[2][TILE];
  load_tile(s, 0, as[0], bs[0]);
  for (int k = 0, c = 0; k < K; k += BK, c ^= 1) {
    __builtin_amdgcn_s_waitcnt(0x0F70);
    __syncthreads();
    if (k + BK < K) load_tile(s, k + BK, as[c ^ 1], bs[c ^ 1]);
    compute(as[c], bs[c], acc);
  }
  store(C, N, acc);
}
#endif

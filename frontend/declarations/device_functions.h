// Barriers, warp functions, atomics and integer intrinsics. clang has __syncthreads built in.
#pragma once

__device__ int __syncthreads_count(int);
__device__ int __syncthreads_and(int);
__device__ int __syncthreads_or(int);
__device__ void __syncwarp(unsigned mask = 0xffffffff);
__device__ void __threadfence();
__device__ void __threadfence_block();
__device__ void __threadfence_system();
__device__ void __trap();
__device__ long long clock64();

__device__ unsigned __activemask();
__device__ unsigned __ballot_sync(unsigned mask, int predicate);
__device__ int __any_sync(unsigned mask, int predicate);
__device__ int __all_sync(unsigned mask, int predicate);
template <class T> __device__ T __shfl_sync(unsigned mask, T value, int lane, int width = 32);
template <class T> __device__ T __shfl_xor_sync(unsigned mask, T value, int lanes, int width = 32);
template <class T> __device__ T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32);
template <class T> __device__ T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32);

template <class T> __device__ T __ldg(const T *);
template <class T> __device__ T __ldca(const T *);
template <class T> __device__ T __ldcg(const T *);
template <class T> __device__ T __ldcs(const T *);
__device__ size_t __cvta_generic_to_shared(const void *);
__device__ void *__cvta_shared_to_generic(size_t);
__device__ size_t __cvta_generic_to_global(const void *);
__device__ unsigned __isGlobal(const void *);
__device__ unsigned __isShared(const void *);

#define COPYLIFT_ATOMICS(T)                                                                                            \
    __device__ T atomicAdd(T *, T);                                                                                    \
    __device__ T atomicSub(T *, T);                                                                                    \
    __device__ T atomicExch(T *, T);                                                                                   \
    __device__ T atomicMin(T *, T);                                                                                    \
    __device__ T atomicMax(T *, T);                                                                                    \
    __device__ T atomicAnd(T *, T);                                                                                    \
    __device__ T atomicOr(T *, T);                                                                                     \
    __device__ T atomicXor(T *, T);                                                                                    \
    __device__ T atomicCAS(T *, T, T);
COPYLIFT_ATOMICS(int)
COPYLIFT_ATOMICS(unsigned)
COPYLIFT_ATOMICS(unsigned long long)
#undef COPYLIFT_ATOMICS
__device__ float atomicAdd(float *, float);
__device__ double atomicAdd(double *, double);
__device__ float atomicExch(float *, float);
__device__ unsigned atomicInc(unsigned *, unsigned);
__device__ unsigned atomicDec(unsigned *, unsigned);

__device__ int __popc(unsigned);
__device__ int __popcll(unsigned long long);
__device__ int __clz(int);
__device__ int __ffs(int);
__device__ unsigned __brev(unsigned);
__device__ int __mul24(int, int);
__device__ unsigned __umul24(unsigned, unsigned);
__device__ unsigned __umulhi(unsigned, unsigned);
__device__ unsigned __byte_perm(unsigned, unsigned, unsigned);
__device__ int __dp4a(int, int, int);
__device__ int __float_as_int(float);
__device__ unsigned __float_as_uint(float);
__device__ float __int_as_float(int);
__device__ float __uint_as_float(unsigned);
__device__ int __float2int_rn(float);
__device__ long long __double_as_longlong(double);
__device__ double __longlong_as_double(long long);

// The C library as device code sees it.
#pragma once

// clang's own declarations of the overloads in <cmath>, which must come before the library's.
#include <__clang_cuda_math_forward_declares.h>

#include <assert.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

extern "C" {
__device__ int printf(const char *, ...);
__device__ void *malloc(size_t) noexcept;
__device__ void free(void *) noexcept;
__device__ void *memcpy(void *, const void *, size_t) noexcept;
__device__ void *memset(void *, int, size_t) noexcept;
__device__ void __assert_fail(const char *, const char *, unsigned, const char *) noexcept;
}

#define COPYLIFT_UNARY(name) __device__ float name(float);
#define COPYLIFT_BINARY(name) __device__ float name(float, float);
#define COPYLIFT_EACH(apply, a, b, c, d) apply(a) apply(b) apply(c) apply(d)
COPYLIFT_EACH(COPYLIFT_UNARY, sqrtf, rsqrtf, cbrtf, fabsf)
COPYLIFT_EACH(COPYLIFT_UNARY, expf, exp2f, exp10f, expm1f)
COPYLIFT_EACH(COPYLIFT_UNARY, logf, log2f, log10f, log1pf)
COPYLIFT_EACH(COPYLIFT_UNARY, sinf, cosf, tanf, erff)
COPYLIFT_EACH(COPYLIFT_UNARY, asinf, acosf, atanf, erfcf)
COPYLIFT_EACH(COPYLIFT_UNARY, sinhf, coshf, tanhf, rintf)
COPYLIFT_EACH(COPYLIFT_UNARY, floorf, ceilf, roundf, truncf)
COPYLIFT_EACH(COPYLIFT_UNARY, __expf, __logf, __log2f, __saturatef)
COPYLIFT_EACH(COPYLIFT_UNARY, __sinf, __cosf, __frcp_rn, __fsqrt_rn)
COPYLIFT_EACH(COPYLIFT_BINARY, fminf, fmaxf, fmodf, powf)
COPYLIFT_EACH(COPYLIFT_BINARY, atan2f, hypotf, copysignf, __powf)
COPYLIFT_EACH(COPYLIFT_BINARY, __fadd_rn, __fsub_rn, __fmul_rn, __fdividef)
#undef COPYLIFT_UNARY
#undef COPYLIFT_BINARY

__device__ float fmaf(float, float, float);
__device__ float __fmaf_rn(float, float, float);
__device__ float rsqrt(float);
__device__ double rsqrt(double);
__device__ void sincosf(float, float *, float *);
__device__ void __sincosf(float, float *, float *);

// Mixed arguments convert as they do in arithmetic.
#define COPYLIFT_EXTREMES(A, B)                                                                                        \
    __host__ __device__ decltype((A)0 + (B)0) min(A, B);                                                               \
    __host__ __device__ decltype((A)0 + (B)0) max(A, B);
#define COPYLIFT_PAIR(A, B)                                                                                            \
    COPYLIFT_EXTREMES(A, A) COPYLIFT_EXTREMES(A, B) COPYLIFT_EXTREMES(B, A) COPYLIFT_EXTREMES(B, B)
COPYLIFT_PAIR(int, unsigned)
COPYLIFT_PAIR(long, unsigned long)
COPYLIFT_PAIR(long long, unsigned long long)
COPYLIFT_PAIR(float, double)
#undef COPYLIFT_PAIR
#undef COPYLIFT_EXTREMES
#undef COPYLIFT_EACH

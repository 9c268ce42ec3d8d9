// Declarations that let copylift read ordinary CUDA where no toolkit is installed. They are parsed, never compiled:
// types have the toolkit's sizes and alignments, and functions have no bodies. A kernel that uses something missing
// here has a parse error, and is left alone.
#pragma once

#define __CUDACC__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#define __managed__ __attribute__((device))
#define __grid_constant__ __attribute__((grid_constant))
#define __forceinline__ __inline__ __attribute__((always_inline))
#define __align__(n) __attribute__((aligned(n)))
#define __builtin_align__(n) __align__(n)
#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define CUDARTAPI
#define CUDART_CB

#include <stddef.h>

#include "vector_types.h"

extern const __device__ uint3 threadIdx, blockIdx;
extern const __device__ dim3 blockDim, gridDim;
__device__ const int warpSize = 32;

#include "math_functions.h"

#include "cuda_runtime_api.h"
#include "device_functions.h"

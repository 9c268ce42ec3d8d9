// Declarations that let copylift read ordinary HIP where ROCm is not installed. Like those for CUDA, they are parsed
// and never compiled.
#pragma once
#pragma clang system_header

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
#define HIP_VERSION_MAJOR 6
#define HIP_VERSION_MINOR 0
#define HIP_VERSION 60000000

#define COPYLIFT_FIRST(threads, ...) threads
#define __launch_bounds__(...) __attribute__((amdgpu_flat_work_group_size(1, COPYLIFT_FIRST(__VA_ARGS__, 0))))
#define HIP_DYNAMIC_SHARED(type, name) extern __shared__ type name[];
#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define HIP_SYMBOL(name) name
#define hipLaunchKernelGGL(kernel, grid, block, bytes, stream, ...)                                                    \
    do {                                                                                                               \
        (kernel)<<<(grid), (block), (bytes), (stream)>>>(__VA_ARGS__);                                                 \
    } while (0)

#include "../language.h"
#include "index_macros.h"

static constexpr int warpSize = __COPYLIFT_WAVE_LANES__;

#include "../math_functions.h"

#define COPYLIFT_API(name) hip##name
#define COPYLIFT_PROPERTIES hipDeviceProp_t
#include "../host_api.h"

enum hipDeviceAttribute_t { hipDeviceAttributeMaxSharedMemoryPerBlock };
extern "C" hipError_t __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0, hipStream_t stream = 0);
template <class T> hipError_t hipHostMalloc(T **, size_t, unsigned flags = 0);
hipError_t hipHostFree(void *);

#include "../device_functions.h"

__device__ void __syncthreads();
__device__ unsigned long long __ballot(int predicate);
__device__ int __any(int predicate);
__device__ int __all(int predicate);
template <class T> __device__ T __shfl(T value, int lane, int width = warpSize);
template <class T> __device__ T __shfl_xor(T value, int lanes, int width = warpSize);
template <class T> __device__ T __shfl_up(T value, unsigned delta, int width = warpSize);
template <class T> __device__ T __shfl_down(T value, unsigned delta, int width = warpSize);

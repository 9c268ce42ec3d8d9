// Included ahead of every CUDA file that the verifier compiles.
#pragma clang system_header

// nvcc includes these in every file.
#include <stdlib.h>
#include <string.h>
#include <time.h>

// ---- nvcc's own macros, under the names that the user's files are given for them ----

#ifdef __nvcc___CUDA_ARCH_LIST__
#undef __nvcc_CUDA_VERSION
#define __nvcc___NVCC__ 1
#define __nvcc___NVCC_DIAG_PRAGMA_SUPPORT__ 1
#define __nvcc___CUDACC_VER_BUILD__ 0
#define __nvcc___CUDA_API_VER_MAJOR__ __CUDACC_VER_MAJOR__
#define __nvcc___CUDA_API_VER_MINOR__ __CUDACC_VER_MINOR__
#define __nvcc___GNUC__ _GLIBCXX_RELEASE
#ifdef __CUDA_ARCH__
#define __nvcc_CUDA_DOUBLE_MATH_FUNCTIONS 1
#endif
#endif

// ---- What nvcc declares and clang does not, and what CUDA 13 removed ----
// Each is a template with an unused pack, so that it loses to any function that the program or the toolkit declares.

namespace __copylift
{
template <bool, class T> struct when {
};
template <class T> struct when<true, T> {
    typedef T type;
};
} // namespace __copylift

#define COPYLIFT_EXTREME(name, compare)                                                                                \
    template <class A, class B, class... None>                                                                         \
    __host__ __device__ typename __copylift::when<__is_arithmetic(A) && __is_arithmetic(B), decltype(A() + B())>::type \
    name(A a, B b, None...)                                                                                            \
    {                                                                                                                  \
        const decltype(a + b) x = a, y = b;                                                                            \
        return x compare y || y != y ? x : y;                                                                          \
    }
COPYLIFT_EXTREME(min, <)
COPYLIFT_EXTREME(max, >)
#undef COPYLIFT_EXTREME

#define COPYLIFT_HINTED(load, store)                                                                                   \
    template <class T, class... None> __device__ T load(const T *from, None...)                                        \
    {                                                                                                                  \
        return *from;                                                                                                  \
    }                                                                                                                  \
    template <class T, class... None>                                                                                  \
    __device__ void store(T *to, typename __copylift::when<true, T>::type value, None...)                              \
    {                                                                                                                  \
        *to = value;                                                                                                   \
    }
COPYLIFT_HINTED(__ldca, __stwb)
COPYLIFT_HINTED(__ldcg, __stcg)
COPYLIFT_HINTED(__ldcs, __stcs)
COPYLIFT_HINTED(__ldcv, __stwt)
#undef COPYLIFT_HINTED

template <class T, class... None> __device__ T __ldlu(const T *from, None...)
{
    return *from;
}

#if CUDART_VERSION >= 13000
template <class... None> cudaError_t cudaThreadSynchronize(None...)
{
    return cudaSuccess;
}

template <class... None> cudaError_t cudaThreadExit(None...)
{
    return cudaSuccess;
}

template <class... None> cudaError_t cudaMemAdvise(const void *, size_t, cudaMemoryAdvise, int, None...)
{
    return cudaSuccess;
}
#endif

// ---- The part of the stand-in runtime that fills in the toolkit's structs, whose layout changes with its version ----

#ifndef __CUDA_ARCH__

extern "C" {

int __copylift_memory_type(const void *pointer);
cudaError_t __copylift_kernel_limits(const void *kernel, size_t *static_shared, int *dynamic_shared, int *threads);

static int __copylift_attribute(cudaDeviceAttr attribute)
{
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, 0);
    return value;
}

__attribute__((weak)) cudaError_t cudaGetDeviceProperties(cudaDeviceProp *p, int device)
{
    *p = cudaDeviceProp();
    __builtin_strcpy(p->name, "copylift verify");
    size_t free_bytes;
    cudaMemGetInfo(&free_bytes, &p->totalGlobalMem);
    for (int i = 0; i < 3; i++) {
        p->maxThreadsDim[i] = __copylift_attribute(cudaDeviceAttr(cudaDevAttrMaxBlockDimX + i));
        p->maxGridSize[i] = __copylift_attribute(cudaDeviceAttr(cudaDevAttrMaxGridDimX + i));
    }
    p->major = __copylift_attribute(cudaDevAttrComputeCapabilityMajor);
    p->minor = __copylift_attribute(cudaDevAttrComputeCapabilityMinor);
    p->multiProcessorCount = __copylift_attribute(cudaDevAttrMultiProcessorCount);
    p->maxThreadsPerBlock = __copylift_attribute(cudaDevAttrMaxThreadsPerBlock);
    p->maxThreadsPerMultiProcessor = __copylift_attribute(cudaDevAttrMaxThreadsPerMultiProcessor);
    p->maxBlocksPerMultiProcessor = __copylift_attribute(cudaDevAttrMaxBlocksPerMultiprocessor);
    p->sharedMemPerBlock = __copylift_attribute(cudaDevAttrMaxSharedMemoryPerBlock);
    p->sharedMemPerBlockOptin = __copylift_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    p->sharedMemPerMultiprocessor = __copylift_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
    p->reservedSharedMemPerBlock = __copylift_attribute(cudaDevAttrReservedSharedMemoryPerBlock);
    p->regsPerBlock = __copylift_attribute(cudaDevAttrMaxRegistersPerBlock);
    p->regsPerMultiprocessor = __copylift_attribute(cudaDevAttrMaxRegistersPerMultiprocessor);
    p->totalConstMem = __copylift_attribute(cudaDevAttrTotalConstantMemory);
    p->memPitch = __copylift_attribute(cudaDevAttrMaxPitch);
    p->textureAlignment = __copylift_attribute(cudaDevAttrTextureAlignment);
    p->l2CacheSize = __copylift_attribute(cudaDevAttrL2CacheSize);
    p->memoryBusWidth = __copylift_attribute(cudaDevAttrGlobalMemoryBusWidth);
    p->asyncEngineCount = __copylift_attribute(cudaDevAttrAsyncEngineCount);
    p->canMapHostMemory = p->concurrentKernels = p->unifiedAddressing = 1;
    p->managedMemory = p->concurrentManagedAccess = 1;
#if CUDART_VERSION < 13000
    p->clockRate = p->memoryClockRate = __copylift_attribute(cudaDevAttrClockRate);
    p->deviceOverlap = 1;
#endif
    return cudaDeviceGetAttribute(&p->warpSize, cudaDevAttrWarpSize, device);
}

__attribute__((weak)) cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *a, const void *kernel)
{
    *a = cudaFuncAttributes();
    a->numRegs = 32;
    a->ptxVersion = a->binaryVersion = 10 * __copylift_attribute(cudaDevAttrComputeCapabilityMajor) +
                                       __copylift_attribute(cudaDevAttrComputeCapabilityMinor);
    return __copylift_kernel_limits(kernel, &a->sharedSizeBytes, &a->maxDynamicSharedSizeBytes, &a->maxThreadsPerBlock);
}

__attribute__((weak)) cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *a, const void *pointer)
{
    *a = cudaPointerAttributes();
    a->type = cudaMemoryType(__copylift_memory_type(pointer));
    a->devicePointer = a->type == cudaMemoryTypeUnregistered ? 0 : const_cast<void *>(pointer);
    a->hostPointer = a->type == cudaMemoryTypeDevice ? 0 : const_cast<void *>(pointer);
    return cudaSuccess;
}

__attribute__((weak)) cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

__attribute__((weak)) cudaError_t cudaDriverGetVersion(int *version)
{
    return cudaRuntimeGetVersion(version);
}

#if CUDART_VERSION >= 11080
// Attributes can make a launch cooperative or clustered, so a launch that has any stops the run.
cudaError_t cudaLaunchAttributes();

__attribute__((weak)) cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *c, const void *kernel, void **arguments)
{
    if (c->numAttrs)
        return cudaLaunchAttributes();
    return cudaLaunchKernel(kernel, c->gridDim, c->blockDim, arguments, c->dynamicSmemBytes, c->stream);
}
#endif
}

#endif

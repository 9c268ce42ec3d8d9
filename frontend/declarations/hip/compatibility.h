// Lets clang 22 compile against any HIP headers from 5.2 on, with no device library. copylift reads and verifies HIP
// through it; rewritten source does not need it.
#pragma once
#pragma clang system_header

#ifndef __HIP_PLATFORM_AMD__
#define __HIP_PLATFORM_AMD__ 1
#endif
#include <__clang_hip_runtime_wrapper.h>
#include <hip/hip_version.h>

// Older headers expect these from the compiler.
#ifdef __COPYLIFT_WAVE_LANES__
#define __AMDGCN_WAVEFRONT_SIZE __COPYLIFT_WAVE_LANES__
#elif defined(__GFX9__) || defined(__COPYLIFT_WIDE_WAVES__) || !defined(__HIP_DEVICE_COMPILE__)
#define __AMDGCN_WAVEFRONT_SIZE 64
#else
#define __AMDGCN_WAVEFRONT_SIZE 32
#endif
#if HIP_VERSION_MAJOR < 6
#define __llvm_amdgcn_rcp_f16(x) ((_Float16)1 / (x))
#define __llvm_amdgcn_rcp_2f16(x) ((_Float16)1 / (_Float16_2)(x))
#endif

// libclang does not name the properties behind threadIdx.x, so the rewriter reads plain structures in their place.
// It alone defines this macro. From ROCm 7, warpSize is such an object too.
#ifdef __COPYLIFT_WAVE_LANES__
#include <hip/amd_detail/amd_hip_common.h> // without it, older headers give vectors other members
#include <hip/hip_runtime_api.h>
#define warpSize __hip_warpSize
#define threadIdx __hip_threadIdx
#define blockIdx __hip_blockIdx
#define blockDim __hip_blockDim
#define gridDim __hip_gridDim
#endif
#include <hip/hip_runtime.h>
#ifdef __COPYLIFT_WAVE_LANES__
#undef warpSize
#undef threadIdx
#undef blockIdx
#undef blockDim
#undef gridDim
extern const __device__ dim3 threadIdx, blockIdx, blockDim, gridDim;
static constexpr int warpSize = __COPYLIFT_WAVE_LANES__;
#include "index_macros.h"
// Newer than some headers. A template loses to the real one.
template <class... Mask> __device__ void __syncwarp(Mask...);
#else

// What the device library would define for indices and barriers.
#define COPYLIFT_DEFINE extern "C" __device__ inline __attribute__((always_inline))
#define COPYLIFT_AXIS(builtin) (axis == 0 ? builtin##x() : axis == 1 ? builtin##y() : builtin##z())
COPYLIFT_DEFINE size_t __ockl_get_local_id(unsigned axis)
{
    return COPYLIFT_AXIS(__builtin_amdgcn_workitem_id_);
}
COPYLIFT_DEFINE size_t __ockl_get_group_id(unsigned axis)
{
    return COPYLIFT_AXIS(__builtin_amdgcn_workgroup_id_);
}
COPYLIFT_DEFINE size_t __ockl_get_local_size(unsigned axis)
{
    return COPYLIFT_AXIS(__builtin_amdgcn_workgroup_size_);
}
COPYLIFT_DEFINE size_t __ockl_get_num_groups(unsigned axis)
{
    return COPYLIFT_AXIS(__builtin_amdgcn_grid_size_) / __ockl_get_local_size(axis);
}
#if HIP_VERSION_MAJOR < 6
#define COPYLIFT_FENCE(scope)                                                                                          \
    (order == __ATOMIC_RELEASE   ? __builtin_amdgcn_fence(__ATOMIC_RELEASE, scope)                                     \
     : order == __ATOMIC_ACQUIRE ? __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, scope)                                     \
                                 : __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, scope))
COPYLIFT_DEFINE void __atomic_work_item_fence(unsigned, __memory_order order, __memory_scope scope)
{
    scope == __memory_scope_work_group ? COPYLIFT_FENCE("workgroup")
    : scope == __memory_scope_device   ? COPYLIFT_FENCE("agent")
                                       : COPYLIFT_FENCE("");
}
#undef COPYLIFT_FENCE
#endif
#undef COPYLIFT_AXIS
#undef COPYLIFT_DEFINE
#endif

// Bounds on a kernel's registers, so that a launch which fitted the original still fits the rewrite.
#pragma once

#include "base.h"

namespace copylift
{

// The registers that each thread can have if so many blocks are to be resident. They are allocated by four warps.
__host__ __device__ constexpr int registers_for(int threads, int blocks)
{
    return threads * blocks <= 256 ? 255 : 65536 / ((((threads + 31) / 32 * blocks) + 3) / 4 * 128) / 8 * 8;
}

// For __launch_bounds__, where 0 means none. Any smaller bound than 1024 would forbid a launch.
__host__ __device__ constexpr int bound_for(int threads)
{
#ifdef __HIP__
    return (void)threads, 1024;
#else
    return threads > 896 ? 1024 : 0;
#endif
}

} // namespace copylift

// A kernel's attribute: that many blocks of that many threads fit on one SM or CU. It forbids no other launch.
#if defined(__HIP__)
#define COPYLIFT_FITS(threads, blocks) __attribute__((amdgpu_waves_per_eu((((threads) + 63) / 64 * (blocks) + 3) / 4)))
#elif defined(__maxnreg__) && (defined(__NVCC__) || defined(__CUDACC_RTC__))
#define COPYLIFT_FITS(threads, blocks) __maxnreg__(copylift::registers_for(threads, blocks))
#else
#define COPYLIFT_FITS(threads, blocks) __launch_bounds__(copylift::bound_for((threads) * (blocks)))
#endif

// What every part needs: two macros, and the vendor's copy and wait instructions.
#pragma once

#define COPYLIFT_DEVICE __device__ __forceinline__

// NVRTC and hipRTC compile no host code.
#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#define COPYLIFT_DEVICE_ONLY
#endif

#ifdef __HIP__
#include "../amd/instructions.h"
#else
#include "../nvidia/cp_async.h"
#endif

// Tensor and bulk copies (TMA) for sm_90, and packed operands for any target. C++11; CUDA or HIP.
//
// Compiled for another architecture, or called without tensor maps, the same calls make the copies of async.h.
#if !defined(COPYLIFT_TENSOR_H) && (defined(__CUDACC__) || defined(__HIP__))
#define COPYLIFT_TENSOR_H

#include "async.h"

#include "detail/common/packed.h"
#include "detail/nvidia/tensor_map.h"
#include "detail/nvidia/tma.h"

#endif

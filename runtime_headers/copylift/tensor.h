// Tensor and bulk copies (TMA) for sm_90, and packed operands for any target. C++11; CUDA 12 or later, or HIP.
//
// Compiled for another architecture, or called without descriptors, the same calls make the copies of async.h.
#if !defined(COPYLIFT_TENSOR_H) && (defined(__CUDACC__) || defined(__HIP__))
#define COPYLIFT_TENSOR_H

#ifndef __HIP__
#include <cuda.h>
#endif

#include "async.h"

#include "detail/hide_macros.h"

#include "detail/common/range.h"
#include "detail/nvidia/tma_instructions.h"

#include "detail/common/axis.h"

#ifndef __HIP__
#include "detail/nvidia/tensor_map.h"
#endif

#include "detail/nvidia/tma.h"

#include "detail/common/packed.h"

#include "detail/restore_macros.h"

#endif

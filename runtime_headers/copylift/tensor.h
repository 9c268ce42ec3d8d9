// Tensor and bulk copies (TMA), for source that copylift has rewritten for sm_90. C++11, CUDA 12 or later.
//
// Compiled for an older architecture, or called without descriptors, the same calls make the copies of async.h.
#if !defined(COPYLIFT_TENSOR_H) && defined(__CUDACC__)
#define COPYLIFT_TENSOR_H

#include <cuda.h>

#include "async.h"

#include "detail/hide_macros.h"

#include "detail/hopper.h"
#include "detail/range.h"

#include "detail/tensor_map.h"

#include "detail/engine.h"

#include "detail/restore_macros.h"

#endif

// Asynchronous global-to-shared copies, for source that copylift has rewritten. C++11, nvcc or clang.
//
// Calls name the intent, and the architecture being compiled picks the instruction: cp.async from sm_80, else a load
// and a store. A copy may land at any time until its thread's next wait. Other threads need a barrier after that.
#if !defined(COPYLIFT_ASYNC_H) && defined(__CUDACC__)
#define COPYLIFT_ASYNC_H

#include "detail/hide_macros.h"

#include "detail/nvidia.h"

#include "detail/element.h"
#include "detail/launch.h"
#include "detail/pipeline.h"
#include "detail/tile.h"

#include "detail/restore_macros.h"

#endif

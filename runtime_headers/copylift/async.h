// Asynchronous global-to-shared copies, for source that copylift has rewritten. C++11; nvcc, hipcc or clang.
//
// Calls name the intent, and the architecture being compiled picks the instruction, or else a load and a store.
// A copy may land at any time until its thread's next wait. Other threads need a barrier after that.
#if !defined(COPYLIFT_ASYNC_H) && (defined(__CUDACC__) || defined(__HIP__))
#define COPYLIFT_ASYNC_H

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "detail/hide_macros.h"

#define COPYLIFT_DEVICE __device__ __forceinline__

#ifdef __HIP__
#include "detail/amd/instructions.h"
#else
#include "detail/nvidia/cp_async.h"
#endif

#include "detail/common/element.h"
#include "detail/common/launch.h"
#include "detail/common/pipeline.h"
#include "detail/common/tile.h"

#include "detail/amd/lds_tile.h"
#include "detail/common/rounds.h"
#include "detail/common/strip.h"
#include "detail/common/view.h"

#include "detail/amd/lds_rounds.h"

#include "detail/common/load_tiles.h"

#include "detail/amd/tdm.h"

#include "detail/restore_macros.h"

#endif

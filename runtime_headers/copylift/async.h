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
#include "detail/amd.h"
#else
#include "detail/nvidia.h"
#endif

#include "detail/element.h"
#include "detail/launch.h"
#include "detail/pipeline.h"
#include "detail/tile.h"

#include "detail/rounds.h"
#include "detail/strip.h"
#include "detail/view.h"
#include "detail/wave_tile.h"

#include "detail/wave_rounds.h"

#include "detail/load_tiles.h"

#include "detail/mover.h"

#include "detail/restore_macros.h"

#endif

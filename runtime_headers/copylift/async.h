// Asynchronous global-to-shared copies, for source that copylift has rewritten. C++11; nvcc, NVRTC, hipcc,
// hipRTC or clang.
//
// Calls name the intent, and the architecture being compiled picks the instruction, or else a load and a store.
// A copy may land at any time until its thread's next wait. Other threads need a barrier after that.
#if !defined(COPYLIFT_ASYNC_H) && (defined(__CUDACC__) || defined(__HIP__))
#define COPYLIFT_ASYNC_H

#if defined(__HIP__) && !defined(__HIPCC_RTC__)
#include <hip/hip_runtime.h>
#endif

#include "detail/amd/lds_element.h"
#include "detail/amd/tdm.h"
#include "detail/common/address_swizzle.h"
#include "detail/common/element.h"
#include "detail/common/launch.h"
#include "detail/common/load_tiles.h"
#include "detail/common/neighbours.h"
#include "detail/common/pipeline.h"
#include "detail/common/prefetched.h"
#include "detail/common/range.h"
#include "detail/common/registers.h"
#include "detail/common/strip.h"
#include "detail/common/view.h"

#endif

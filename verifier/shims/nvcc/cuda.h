// clang includes cuda.h in every file and nvcc does not, so the user's files see its version only from here on.
#include_next <cuda.h>

#define __nvcc_CUDA_VERSION CUDA_VERSION

// Declarations that let copylift read ordinary CUDA where no toolkit is installed. They are parsed, never compiled:
// types have the toolkit's sizes and alignments, and functions have no bodies. A kernel that uses something missing
// here has a parse error, and is left alone.
#pragma once

#define __CUDACC__
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000
#define __CUDA_RUNTIME_H__
#define __DRIVER_TYPES_H__

#define __launch_bounds__(...) __attribute__((launch_bounds(__VA_ARGS__)))
#define CUDARTAPI
#define CUDART_CB

#include "language.h"

__device__ const int warpSize = 32;

#include "math_functions.h"

#include "cuda_runtime_api.h"
#include "device_functions.h"

// Kernel files often include cuBLAS for a reference result. Its types let the host code around a launch be read; a
// call to it is an error outside the kernels.
#pragma once

#include "cuda_bf16.h"

typedef struct cublasContext *cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T, CUBLAS_OP_C };

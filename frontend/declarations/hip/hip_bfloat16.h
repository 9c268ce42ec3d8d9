// ROCm's older type, which is not hip_bf16.h's.
#pragma once

#include "../small_floats.h"

struct hip_bfloat16 {
    unsigned short data;

    hip_bfloat16() = default;
    explicit __host__ __device__ hip_bfloat16(float);
    __host__ __device__ hip_bfloat16 &operator=(const float &);
    __host__ __device__ operator float() const;
    static __host__ __device__ hip_bfloat16 round_to_bfloat16(float);
};

COPYLIFT_SMALL_ARITHMETIC(hip_bfloat16)

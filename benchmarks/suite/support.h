// What the suite's programs share. -DSMALL picks sizes that `copylift verify` runs in seconds.
#pragma once

#include "../../examples/support.h"

#ifdef SMALL
#define SIZE(full, small) (small)
#else
#define SIZE(full, small) (full)
#endif

// The same instruction, with no need of ROCm's device library.
#ifdef __HIP__
#define rsqrtf __frsqrt_rn
#endif

// The operands of C = A * B, the same for each version of a kernel.
template <class Element = float> struct Product {
    const int M = SIZE(4096, 128), N = SIZE(4096, 128), K = SIZE(4096, 128);
    Element *const A = device_numbers<Element>(M * K, 1);
    Element *const B = device_numbers<Element>(K * N, 2);
    float *const C = device_numbers<float>(M * N, 3);

    int finish() const
    {
        return print_checksum(C, M * N);
    }
};

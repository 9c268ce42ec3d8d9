"""Renames a CUDA test program to HIP."""

import re

HEADERS = {
    "cuda_runtime.h": "hip/hip_runtime.h",
    "cuda_fp16.h": "hip/hip_fp16.h",
    "cooperative_groups.h": "hip/hip_cooperative_groups.h",
}

# Debian's headers are older than __syncwarp.
SYNCWARP = """#include <hip/hip_runtime.h>
__device__ inline void __syncwarp()
{
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}
"""


def hipify(text):
    for cuda, hip in HEADERS.items():
        text = text.replace(f"<{cuda}>", f"<{hip}>")
    text = re.sub(r"\bcuda(?=[A-Z])", "hip", text)
    text = text.replace("_sync(0xffffffffu, ", "(")
    text = re.sub(r"asm\(.*%%dynamic_smem_size.*\);", "", text)
    return SYNCWARP + text if "__syncwarp" in text else text

"""Renames a generated program from CUDA to HIP, so that kernel N is the same for both vendors."""
import re

# Older HIP has no __syncwarp, so this is spelled out as newer HIP defines it.
WAVE_BARRIER = ('__builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront"), __builtin_amdgcn_wave_barrier(), '
                '__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront")')

RENAMES = (
    (r"<cuda_(\w+\.h)>", r"<hip/hip_\1>"),
    (r"<cooperative_groups\.h>", "<hip/hip_cooperative_groups.h>"),
    (r"\bcuda(?=[A-Z])", "hip"),
    (r"_sync\(0xffffffffu, ", "("),
    (r"__syncwarp\(\)", WAVE_BARRIER),
    (r"\bkernels\.cu\b", "kernels.hip"),
)


def as_hip(text):
    for pattern, replacement in RENAMES:
        text = re.sub(pattern, replacement, text)
    return text

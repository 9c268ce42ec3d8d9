#!/usr/bin/env python3
"""The runtime headers against the vendors' rules: older drivers and compilers, hazards, and the program's own macros."""
import re

from harness import SOURCE_DIR, Case, cuda_flags, hip_compiler, main

HEADERS = f"-I{SOURCE_DIR}/runtime_headers"

TENSOR_LOAD = """#include <copylift/tensor.h>
__global__ void k(const COPYLIFT_GRID_CONSTANT copylift::tensor_map<32, 4> map, float *g)
{
    __shared__ __align__(128) float s[4][32];
    auto tma = copylift::make_engine<0, 1, 32>(map, true);
    tma.load_single(0, copylift::in_tensor(copylift::make_tile<4, 32>(&s[0][0], [&](int, int) { return g; }), map, 0, 0));
    tma.wait_singles();
    *g = s[1][threadIdx.x];
}
"""

# Portable code gives HIP's types NVIDIA's names.
DIRECT_TO_LDS = """#include <hip/hip_runtime.h>
struct __hip_bfloat16;
typedef __hip_bfloat16 __nv_bfloat16;
#include <copylift/async.h>
__global__ void k(float *g)
{
    __shared__ __align__(16) float s[10][36];
    copylift::copy_async(copylift::by_wave(), s[threadIdx.y][threadIdx.x], g[threadIdx.x]);
    copylift::load_tiles<128>(copylift::make_tile<10, 32, 36>(&s[0][0], [&](int r, int c) { return g + 99 * r + c; }));
    copylift::wait_all();
    *g = s[1][threadIdx.x];
}
"""


def wait_states_to_spare(listing):
    """For each direct-to-LDS load, those that have passed since M0 was written, less those that it needs."""
    needed = 0
    for name, first, rest in re.findall(r"(?m)^\s+([a-z]\w+) *([^,\s]*)(.*)", listing):
        if name.startswith("global_load_lds"):
            yield -needed
        needed = (5 if name.startswith("v_") else 1) if first == "m0" else needed - (int(first) + 1 if name == "s_nop" else 1)


class Vendors(Case):
    def test_a_launcher_under_a_runtime_that_fails(self):
        for version in ([], ["-DPRETENDED_VERSION=12060"]):
            self.call("clang++-22", "-x", "cuda", "--cuda-host-only", *cuda_flags(), *version, "-w", HEADERS, "-c",
                      SOURCE_DIR / "tests/runtime/launcher.cu")
            self.call("clang++-22", "launcher.o", "-o", "launcher")
            for scenario in ("old-driver", "pending-error", "shared-limit", "small-tensor", "encoding"):
                self.call("./launcher", scenario)

    def test_no_macro_is_defined_but_our_own(self):
        def macros(text):
            self.write("macros.cu", text)
            return set(re.findall(r"#define (\w+)", self.call("nvcc", "-arch=sm_90", "-E", "-Xcompiler", "-dM", HEADERS, "macros.cu").stdout))
        added = macros("#include <copylift/tensor.h>\n") - macros("\n")
        self.assertIn("COPYLIFT_TENSOR_H", added)
        self.assertEqual([name for name in added if not name.startswith("COPYLIFT_")], [])

    def test_a_tensor_map_is_a_grid_constant_only_for_tma(self):
        self.write("k.cu", TENSOR_LOAD)
        for target, has_tma in (("sm_52", False), ("sm_90", True)):
            code = self.call("clang++-22", "-x", "cuda", "--cuda-device-only", f"--cuda-gpu-arch={target}", *cuda_flags(),
                             HEADERS, "-S", "-emit-llvm", "k.cu", "-o", "-").stdout
            self.assertEqual(("grid_constant" in code, "cp.async.bulk" in code), (has_tma, has_tma))

    def test_a_direct_to_lds_load_waits_for_m0(self):
        self.write("k.hip", DIRECT_TO_LDS)
        for compiler in ("clang++-19", "clang++-22"):
            listing = self.call(compiler, *hip_compiler("gfx942")[1:], "--rocm-path=/usr", HEADERS, "-S", "k.hip", "-o", "-").stdout
            self.assertGreaterEqual(min(wait_states_to_spare(listing)), 0, compiler)

    def test_hip_builds_without_optimisation(self):
        self.write("k.hip", DIRECT_TO_LDS)
        self.call(*hip_compiler("gfx942"), "-O0", HEADERS, "-S", "k.hip")


main()

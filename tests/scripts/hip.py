#!/usr/bin/env python3
"""HIP as input: the legacy programs renamed, the ways that a build names HIP, and the targets that the output serves."""
import json
import re

from cases import CASES, join_cases
from harness import COPYLIFT, INCLUDE, SOURCE_DIR, Case, hip_compiler, kernel, kernels_of, launch, main
from hipify import hipify

HEADERS = f"-I{SOURCE_DIR}/runtime_headers"
HIP = "#include <hip/hip_runtime.h>\n"


class Programs(Case):
    def setUp(self):
        super().setUp()
        program, self.cases = join_cases()
        # One case checks the result of code under this macro.
        self.write("all.hip", hipify(program).replace("__CUDA_ARCH__ >= 700", "__HIP_DEVICE_COMPILE__"))
        self.write("check.h", hipify((CASES / "check.h").read_text()))

    def copies_run(self, target):
        """For each case, the kinds of copy that ran."""
        self.rewrite("-q", "--all", "--strict", "--target", target, "all.hip", "-o", "ours.hip")
        done = self.call(COPYLIFT, "verify", "-q", "--show-output", "--target", target, "all.hip", "--against", "ours.hip",
                         "--report", "verdict.json")
        self.assertEqual((done.stdout + done.stderr).count("PASS"), 2 * len(self.cases))
        starts = [(number, found[1]) for number, line in enumerate(self.read("ours.hip").split("\n"), 1)
                  if (found := re.match(r"namespace (\w+) {", line)) and found[1] in self.cases]
        ran = {name: set() for name in self.cases}
        for line in (line for entry in json.loads(self.read("verdict.json"))["kernels"] for line in entry["copies"]):
            name = max(start for start in starts if start[0] <= line["line"])[1]
            ran[name] |= {re.sub(r"_\d+d?$", "", form) for form in [*line, *line.get("bulk", ())]}
        return ran

    def missing(self, ran, word, *forms):
        return [name for name, (words, _) in self.cases.items() if word in words and not ran[name] & set(forms)]

    def test_gfx942(self):
        self.assertEqual(self.missing(self.copies_run("gfx942"), "async", "direct"), ["nbody_float4"])

    def test_gfx950(self):
        self.assertEqual(self.missing(self.copies_run("gfx950"), "async", "direct"), [])

    def test_gfx1250(self):
        ran = self.copies_run("gfx1250")
        self.assertEqual(self.missing(ran, "async", "async", "tensor_load"), [])
        self.assertEqual(self.missing(ran, "tma", "tensor_load") + self.missing(ran, "tma-store", "tensor_store"), [])


class Targets(Case):
    def setUp(self):
        super().setUp()
        self.write("k.hip", HIP + kernel() + launch())

    def test_one_output_serves_every_target(self):
        self.rewrite("k.hip", "--target", "gfx950,gfx1250", "-o", "ours.hip")
        for target, copy in [("gfx90a", "off lds"), ("gfx942", "global_load_lds_dword "), ("gfx1250", "tensor_load_to_lds"),
                             ("gfx950", "global_load_lds_dwordx4"), ("gfx1100", "ds_store"), ("gfx1201", "ds_store")]:
            with self.subTest(target=target):
                self.assertIn(copy, self.call(*hip_compiler(target), "-std=c++11", "-Wall", "-Wextra", "-Wshadow",
                                              "-Werror", HEADERS, "-S", "ours.hip", "-o", "-").stdout)

    def test_the_register_path_keeps_the_results(self):
        source = SOURCE_DIR / "tests/golden/hip_tiles.hip"
        done = self.call(COPYLIFT, "verify", source, "--against", source.with_suffix(".expected.hip"), "--target", "gfx1100")
        self.assertIn("VERIFIED", done.stdout)

    def test_the_output_builds_and_runs_for_nvidia(self):
        self.write("hip/hip_fp16.h", "#include <cuda_fp16.h>\n")
        for name in ("hip_tiles", "hip_tensors"):
            source = SOURCE_DIR / f"tests/golden/{name}.hip"
            self.write("plain.cu", source.read_text())
            self.write("ours.cu", source.with_suffix(".expected.hip").read_text())
            self.call(COPYLIFT, "verify", "plain.cu", "--against", "ours.cu", "--", "-I.", f"-I{source.parent}")
        self.call("nvcc", "-arch=sm_80", "-cubin", "-Werror", "all-warnings", HEADERS, f"-I{source.parent}", "ours.cu")
        self.assertHasAsyncCopies("ours.cubin")

    def test_the_cost_model(self):
        def reasons(source, target):
            self.write("k.hip", HIP + source + launch())
            copy = kernels_of(self.report("k.hip", "--target", target))[0]["copies"][0]
            return " ".join(reason["message"] for reason in copy["reasons"])

        draining = kernel().replace("bs[i][tx];", "bs[i][tx] * b[k + i * n + tx];")
        self.assertIn("an ordinary load in the loop", reasons(draining, "gfx950"))
        self.assertEqual(reasons(draining, "gfx1250"), "")
        self.assertIn("only 3 iteration(s)", reasons(kernel().replace("k < n", "k < 48"), "gfx950"))
        crowded = kernel().replace("float sum = 0;", "__shared__ float rest[9000]; rest[tx + 16 * ty] = n; float sum = 0;")
        self.assertIn("only one workgroup fits on gfx942", reasons(crowded, "gfx942"))
        self.assertEqual(reasons(crowded, "gfx1250"), "")
        self.assertIn("no target has asynchronous copies", reasons(kernel(), "gfx1100"))


class Inputs(Case):
    def test_cpp_files_that_include_hip(self):
        self.write("src/common.h", HIP)
        self.write("src/k.cpp", '#include "common.h"\n' + kernel() + launch())
        self.write("src/host.cpp", "int main() {}\n")
        self.assertEqual(self.report("src/k.cpp")["target"], "gfx950")
        self.assertIn("1 read, 0 skipped", self.rewrite("src", "-i").stderr)
        self.assertEqual(self.rewritten_files(), ["src/k.cpp"])

    def test_with_no_rocm_installed(self):
        example = SOURCE_DIR / "examples/sgemm.hip"
        alone = self.rewrite(example, "--hip-path", "none", "--cuda-path", "none")
        self.assertIn(INCLUDE, alone.stdout)
        self.assertEqual(alone.stdout, self.rewrite(example).stdout)

    def test_a_header_of_cuda_and_hip_units(self):
        self.write("tile.h", "#pragma once\n" + kernel(prefix="static "))
        self.write("a.cu", '#include "tile.h"\n' + launch())
        self.write("b.hip", HIP + '#include "tile.h"\n' + launch())
        self.rewrite("a.cu", "b.hip", "--all", "--target", "sm_90,gfx950", "-i")
        self.call("nvcc", "-arch=sm_90", "-cubin", HEADERS, "a.cu")
        self.assertHasAsyncCopies("a.cubin")
        self.assertIn("global_load_lds", self.call(*hip_compiler("gfx950"), HEADERS, "-S", "b.hip", "-o", "-").stdout)

    def test_the_launcher(self):
        self.write("k.cpp", HIP + kernel() + launch())
        self.call(COPYLIFT, "cc", "--strict", *(word for word in hip_compiler("gfx942") if word != "--cuda-device-only"),
                  "--no-offload-compress", "-MMD", "-MF", "k.d", "-save-temps", "-c", "k.cpp", "-o", "k.o")
        self.assertIn("global_load_lds_dword", next(self.dir.glob("*gfx942.s")).read_text())
        self.assertIn("k.o: k.cpp", self.read("k.d"))

    def test_cmakes_hip_language(self):
        # Debian keeps this package where CMake 3.25 does not look.
        self.write("rocm/lib/cmake/hip-lang/hip-lang-config.cmake",
                   "add_library(hip-lang::device INTERFACE IMPORTED)\nset(_CMAKE_HIP_DEVICE_RUNTIME_TARGET hip-lang::device)\n")
        self.write("app/CMakeLists.txt", "cmake_minimum_required(VERSION 3.21)\nproject(app HIP)\nadd_library(app OBJECT k.hip)\n")
        self.write("app/tile.h", HIP + kernel())
        self.write("app/k.hip", '#include "tile.h"\n' + launch())
        settings = {"COMPILER": "clang++-22", "COMPILER_FORCED": 1, "COMPILER_ROCM_ROOT": self.dir / "rocm",
                    "ARCHITECTURES": "gfx950", "COMPILER_LAUNCHER": f"{COPYLIFT};cc;--strict",
                    "FLAGS": f"-O2 -nogpulib -save-temps -include {SOURCE_DIR}/frontend/declarations/hip/compatibility.h"}
        self.call("cmake", "-S", "app", "-B", "out", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
                  *(f"-DCMAKE_HIP_{name}={value}" for name, value in settings.items()))
        builds = [self.call("cmake", "--build", "out").stdout.count("Building HIP object") for _ in range(2)]
        self.assertEqual(builds, [1, 0])
        self.assertIn("global_load_lds_dwordx4", next(self.dir.glob("out/*gfx950.s")).read_text())
        self.rewrite("-p", "out", "-i")
        self.assertIn(INCLUDE, self.read("app/tile.h"))


class Check(Case):
    def hazards(self, body, target, threads=64):
        self.write("k.hip", hipify(f"""{HIP}#define GLOBAL __attribute__((address_space(1)))
#define LDS __attribute__((address_space(3)))
__global__ void k(const int *in, int *out) {{ __shared__ int s[128]; const int t = threadIdx.x; {body} }}
int main() {{ k<<<1, {threads}>>>(0, 0); }}
"""))
        done = self.call(COPYLIFT, "check", "--format", "json", "--target", target, "k.hip", status=None)
        entry, = kernels_of(json.loads(done.stdout))
        self.assertEqual(entry.get("reasons", []), [])
        return [hazard["certainty"] for hazard in entry["hazards"]]

    def test_a_wave_barrier_covers_the_targets_wave(self):
        body = "s[t] = in[t]; __syncwarp(); out[t] = s[63 - t];"
        self.assertEqual(self.hazards(body, "gfx942"), [])
        self.assertEqual(self.hazards(body, "gfx1100"), ["definite"])

    def test_loads_that_the_user_wrote(self):
        direct = "__builtin_amdgcn_global_load_lds((GLOBAL void *)(in + t), (LDS void *)(s + t / 64 * 64), 4, 0, 0);"
        by_lane = "__builtin_amdgcn_global_load_async_to_lds_b32((GLOBAL int *)(in + t), (LDS int *)(s + t), 0, 0);"
        for target, load, wait in [("gfx950", direct, "__builtin_amdgcn_s_waitcnt(0x0F70);"),
                                   ("gfx1250", by_lane, "__builtin_amdgcn_s_wait_asynccnt(0);")]:
            self.assertEqual(self.hazards(f"{load} {wait} __syncthreads(); out[t] = s[127 - t];", target, 128), [])
            self.assertEqual(self.hazards(f"{load} __syncthreads(); {wait} out[t] = s[127 - t];", target, 128), ["definite"])

    def test_its_own_output(self):
        for example in (SOURCE_DIR / "examples").glob("*.hip"):
            flags = ["--", HEADERS, f"-I{example.parent}"]
            self.rewrite(example, "-o", "ours.hip")
            self.call(COPYLIFT, "check", "--strict", "ours.hip", *flags)
            self.write("ours.hip", re.sub(r"copylift::wait_groups.*", "", self.read("ours.hip")))
            self.call(COPYLIFT, "check", "--strict", "ours.hip", *flags, status=1)


main()

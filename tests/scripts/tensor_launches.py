#!/usr/bin/env python3
"""Launchers across files, and what the tensor header rejects."""
from harness import COPYLIFT, SOURCE_DIR, Case, kernel, launch, main

HEADERS = SOURCE_DIR / "runtime_headers"
MAIN = """#include "harness.h"
#include "multiply.h"
""" + launch() + """int main()
{
    run(numbers<float>(32 * 32), numbers<float>(32 * 32), numbers<float>(32 * 32), 32);
    return finish();
}
"""


class TensorLaunches(Case):
    def test_a_launch_in_another_file_builds_descriptors(self):
        self.write("old/multiply.h", '#pragma once\n#include <cuda_runtime.h>\nextern "C" {\n'
                   "__global__ void multiply(const float *a, const float *b, float *c, int n); // square\n}\n")
        self.write("old/multiply.cu", '#include "multiply.h"\n' + kernel())
        self.write("old/main.cu", MAIN)
        self.call("cp", "-r", "old", "new")
        flags = [f"-I{SOURCE_DIR}/tests/golden"]
        self.rewrite("-i", "--all", "--strict", "--target", "sm_90", "new/main.cu", "new/multiply.cu", "--", *flags)
        self.assertIn("multiply_launch(copylift::launch_config(", self.read("new/main.cu"))
        self.call("nvcc", "-arch=sm_90", f"-I{HEADERS}", *flags, "new/main.cu", "new/multiply.cu", "-o", "program")
        done = self.call(COPYLIFT, "verify", "--target", "sm_90", "old/main.cu", "old/multiply.cu",
                         "--against", "new/main.cu", "--against", "new/multiply.cu", "--", *flags)
        self.assertIn("tensor", done.stdout.split("VERIFIED")[0].split("\n", 1)[1])

    def test_a_wrong_count_of_coordinates_or_axes_is_named(self):
        self.write("wrong.cu", """#include <copylift/tensor.h>
__global__ void k(const __grid_constant__ copylift::tensor_map<32, 4> map, const float *g)
{
    __shared__ __align__(128) float s[4][32];
    auto engine = copylift::make_engine<0, 1, 32>(map, true);
    engine.load_single(0, copylift::in_tensor(copylift::make_tile<4, 32>(&s[0][0], [&](int, int) { return g; }), map, 0));
}
bool describe(copylift::tensor_map<32, 4> &map) { return map.describe_tensor(copylift::for_loads, 0, 0, copylift::axis(4, 0)); }
""")
        said = self.call("nvcc", "-arch=sm_90", f"-I{HEADERS}", "-ptx", "wrong.cu", status=None).stderr
        self.assertIn("one coordinate for each dimension", said)
        self.assertIn("one axis for each dimension", said)

    def test_a_launch_that_cannot_allocate_takes_the_original_entry(self):
        golden = SOURCE_DIR / "tests/golden"
        text = (golden / "data_tiling.expected.cu").read_text().replace("return finish();", "return cudaGetLastError();")
        self.write("full.cu", "#include <cuda_runtime.h>\n#define cudaMallocAsync(pointer, bytes, stream) "
                              "cudaMallocAsync(pointer, size_t(1) << 40, stream)\n" + text)
        done = self.call(COPYLIFT, "verify", golden / "data_tiling.cu", "--against", "full.cu", "--target", "sm_90",
                         "--report", "verdict.json", "--", f"-I{golden}")
        self.assertIn("VERIFIED", done.stdout)
        self.assertIn("async_4", self.read("verdict.json"))
        self.assertNotIn("bulk_load", self.read("verdict.json"))

    def test_the_driver_is_asked_only_on_request(self):
        source = SOURCE_DIR / "tests/golden/access_bounds.cu"
        said = self.call(COPYLIFT, "verify", source, "--against", source.with_suffix(".expected.cu")).stdout
        self.assertIn("(1 as scatter_staged)", said)
        text = self.call(COPYLIFT, "rewrite", "--all", source).stdout
        self.assertIn("never_meet", text)
        self.assertNotIn("_staged", text)


main()

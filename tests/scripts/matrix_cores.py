#!/usr/bin/env python3
"""The suite's tensor-core programs, and one for AMD. By default each loop is pipelined, and tiles that have no padding or
swizzle of their own are left with at most a quarter of their conflicts."""
import json

from cases import CASES
from harness import COPYLIFT, SOURCE_DIR, Case, kernels_of, main
from hipify import hipify

SUITE = SOURCE_DIR / "benchmarks/suite"
HAS_CONFLICTS = {"attention_mma": False, "hgemm_mma": True, "hgemm_swizzled": False, "hgemm_wmma_unpadded": True}
CONVERTED = """__global__ void k(const float *__restrict__ in, int n, int *out)
{
    __shared__ int tile[ELEMENTS];
    int sum = 0;
    for (int k = 0; k < n; k += ELEMENTS) {
        for (int i = threadIdx.x; i < ELEMENTS; i += blockDim.x)
            tile[i] = in[k + i];
        __syncthreads();
        sum += tile[ELEMENTS - 1 - threadIdx.x];
        __syncthreads();
    }
    out[threadIdx.x] = sum;
}
"""


class MatrixCores(Case):
    def rewritten_kernel(self, source, *options):
        text = self.rewrite("--strict", source, "--report", "report.json", *options).stdout
        self.assertNotIn("_staged", text, "the stages must not depend on an edited launch")
        kernel, = kernels_of(json.loads(self.read("report.json")))
        self.assertEqual(sum(copy["stages"] > 1 for copy in kernel["copies"]), 2, kernel["copies"])
        return kernel

    def test_each_program_gets_its_pipeline_and_layout(self):
        for name, has_conflicts in HAS_CONFLICTS.items():
            with self.subTest(name):
                counts = [layout["conflicts"] for layout in self.rewritten_kernel(SUITE / f"{name}.cu").get("layouts", [])
                          if "conflicts" in layout]
                self.assertEqual(bool(counts), has_conflicts)
                self.assertLessEqual(4 * sum(count["after"] for count in counts), sum(count["before"] for count in counts))
                # The made launches have three, two, one and no iterations, and ragged sizes.
                self.assertIn("VERIFIED", self.call(COPYLIFT, "verify", "--no-main", SUITE / f"{name}.cu").stdout)

    def test_a_product_for_gfx950_passes_its_own_checks(self):
        self.write("check.h", hipify((CASES / "check.h").read_text()))
        source = self.write("gemm.hip", (CASES / "mfma_gemm.hip").read_text())
        self.rewritten_kernel(source, "--target=gfx950")
        done = self.call(COPYLIFT, "verify", "--show-output", "--target=gfx950", source)
        self.assertEqual((done.stdout + done.stderr).count("PASS"), 2)

    def test_layout_keep_leaves_the_tiles_dense(self):
        self.assertNotIn("layouts", self.rewritten_kernel(SUITE / "hgemm_mma.cu", "--layout", "keep"))

    def test_the_compute_of_a_register_tile_stays_unrolled(self):
        source = (SUITE / "sgemm_transposed.cu").read_text().replace("#pragma unroll\n", "")
        self.write("k.cu", source)
        self.assertEqual(self.rewrite("k.cu", "--", f"-I{SUITE}").stdout.count("#pragma unroll\n"), 1)

    def test_an_unrolled_block_stride_loop_of_vectors_becomes_a_tile(self):
        source = (SUITE / "hgemm_wmma_unpadded.cu").read_text().replace("        for (int v =", "#pragma unroll\n        for (int v =")
        copies = self.rewritten_kernel(self.write("k.cu", source), "--", f"-I{SUITE}", "-DSMALL")["copies"]
        self.assertEqual({copy["rung"] for copy in copies}, {"tile"})
        self.assertIn("VERIFIED", self.call(COPYLIFT, "verify", "k.cu", "--", f"-I{SUITE}", "-DSMALL").stdout)

    def test_a_long_uncounted_loop_is_not_prefetched_into_registers(self):
        def rung(elements):
            self.write("k.cu", CONVERTED.replace("ELEMENTS", str(elements)))
            kernel, = kernels_of(self.report("k.cu", "--block", "128"))
            return kernel["copies"][0]["rung"]

        self.assertEqual([rung(4 * 128), rung(16 * 128)], ["register", "none"])


main()

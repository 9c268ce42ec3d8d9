#!/usr/bin/env python3
"""The programs of tests/matrix, which check their own results. By default each loop is pipelined, and where the first
line says `banks` at most a quarter of the conflicts is left."""
import json

from cases import CASES
from harness import COPYLIFT, SOURCE_DIR, Case, kernels_of, main
from hipify import hipify


class MatrixCores(Case):
    def test_each_program_gets_its_pipeline_and_layout_and_passes(self):
        for path in sorted((SOURCE_DIR / "tests/matrix").iterdir()):
            with self.subTest(path.name):
                is_hip, support = path.suffix == ".hip", (CASES / "check.h").read_text()
                self.write("check.h", hipify(support) if is_hip else support)
                source, target = self.write(path.name, path.read_text()), f"--target={'gfx950' if is_hip else 'sm_80'}"
                self.call(COPYLIFT, "rewrite", "--strict", target, source, "-o", f"new{path.suffix}", "--report", "report.json")
                kernel, = kernels_of(json.loads(self.read("report.json")))
                self.assertEqual(sum(copy["stages"] > 1 for copy in kernel["copies"]), 2, kernel["copies"])
                self.assertNotIn("_staged", self.read(f"new{path.suffix}"), "the stages must not depend on an edited launch")
                if "banks" in path.read_text().splitlines()[0]:
                    counts = [layout["conflicts"] for layout in kernel["layouts"]]
                    self.assertLessEqual(4 * sum(count["after"] for count in counts), sum(count["before"] for count in counts))
                done = self.call(COPYLIFT, "verify", "--show-output", target, source, "--against", f"new{path.suffix}")
                self.assertEqual((done.stdout + done.stderr).count("PASS"), 2)

    def test_layout_keep_leaves_the_tiles_dense(self):
        report = self.report("--layout", "keep", SOURCE_DIR / "tests/matrix/mma_gemm.cu", "--", f"-I{CASES}")
        kernel, = kernels_of(report)
        self.assertNotIn("layouts", kernel)
        self.assertTrue(all(copy["stages"] > 1 for copy in kernel["copies"]))


main()

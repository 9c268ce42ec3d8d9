#!/usr/bin/env python3
"""benchmarks/run: on the kernel whose loop of copies once cost a resident block, and on times from a mock."""
import json
from xml.etree import ElementTree

from harness import SOURCE_DIR, main
from mock_gpu import MockCase


class Suite(MockCase):
    def run_suite(self, *arguments, **keywords):
        said = self.call(SOURCE_DIR / "benchmarks/run", "--chart", "c.svg", *arguments, **keywords).stdout
        return said, [node.text for node in ElementTree.parse(self.dir / "c.svg").iter() if node.tag.endswith("text")]

    def test_static(self):
        said, labels = self.run_suite("--only", "stencil_3d", "--target", "sm_90")
        self.assertIn("No time was measured", said)
        self.assertIn("not time", labels[0])
        self.assertLess(float(labels[2].split()[0]), 1)

    def test_tensor_copies_beat_the_pipeline_version(self):
        said, labels = self.run_suite("--only", "sgemm_tiled", "--target", "sm_90")
        self.assertNotIn("Missed", said)
        ratios = {name: float(ratio) for ratio, name in map(str.split, labels[2:5])}
        self.assertLess(ratios["rewritten"], ratios["pipeline"])

    def test_timed(self):
        times = {"original": 100, "rewritten": 80, "sgemv.pipeline.cu": 50}
        rows = [{"version": name, "registers": 32, "spill_bytes": 0, "resident_blocks": 8, "loop_instructions": 60,
                 "loop_barriers": 1, "shared_bytes": size} for size, name in enumerate(times)]
        self.write("r.json", json.dumps({"kernels": [{"versions": rows}], "times": [
            {"version": name, "microseconds": time} for name, time in times.items()]}))
        self.program("copylift", 'cp r.json "$6"')
        self.program("bin/__nvcc_device_query", "printf 80")
        self.program("cublas", "echo sgemv 25")
        self.program("bin/nvcc", 'for last; do :; done; cp cublas "$last"')
        env = {"PATH": f"{self.dir}/bin:/usr/bin:/bin", "COPYLIFT": self.dir / "copylift"}
        said, labels = self.run_suite("--only", "sgemv", env=env)
        self.assertIn("| 1.25 |  | 2.00 | 4.00 |", said)
        self.assertEqual(labels[2:5], ["1.25 rewritten", "2.00 pipeline", "4.00 cuBLAS"])
        self.write("r.json", self.read("r.json").replace('"microseconds": 80', '"microseconds": 105'))
        said, _ = self.run_suite("--only", "sgemv", env=env, status=1)
        self.assertIn("Missed: sgemv on sm_80: it is below 0.98 times the original", said)


main()

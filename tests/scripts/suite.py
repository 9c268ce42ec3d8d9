#!/usr/bin/env python3
"""The suite's scripts: static figures against a port, and a bundle on a machine whose GPU tools are stand-ins."""
from harness import COPYLIFT, SOURCE_DIR, main
from mock_gpu import PROGRAM, MockCase

# Each program records one launch. Its source's name decides how long that takes, and whether it is right.
NVCC = r"""[ "$1" = --version ] && echo 'release 13.0, V13' && exit
for word; do case $word in *.cu | *.cpp) source=$word ;; esac; output=$word; done
case $source in
compare.cpp) exec c++ "$@" ;;
*broken*) exit 1 ;;
*cublas.cu) text='echo sgemv 25' ;;
*hangs*) text='exec sleep 60' ;;
cases/*) text='echo PASS' ;;
*original.cu) text='echo launch 1 k 1,1 abc 100 >$COPYLIFT_PROBE_OUTPUT' ;;
*pipeline.cu) text='echo launch 1 k 1,1 def 10 >$COPYLIFT_PROBE_OUTPUT' ;;
*) text='echo launch 1 k 1,1 abc 80 >$COPYLIFT_PROBE_OUTPUT' ;;
esac
printf '#!/bin/sh\n%s\n' "$text" >"$output" && chmod +x "$output"
"""


class Suite(MockCase):
    def test_static_figures_against_a_port(self):
        said = self.call(SOURCE_DIR / "benchmarks/run", "--only", "sgemm_tiled", "--target", "sm_90").stdout
        self.assertIn("No time was measured", said)
        self.assertRegex(said, r"\| sgemm_tiled \| sm_90 \| yes → no \| .* \| 2 \| 0 \| 2 → 1 \| [01]\.\d\d \|")

    def test_a_bundle_goes_on_after_failures_and_its_table_reaches_the_page(self):
        for name in ("broken", "fine", "hangs"):
            self.write(f"mine/{name}.cu", PROGRAM)
        self.call(SOURCE_DIR / "benchmarks/bundle", "b", "--copylift", COPYLIFT, "--target", "sm_80", "--cases", "mine",
                  "--only", "sgemv", "--version", "default=", "--version", "again=", "--version", "none=--kernel none",
                  "--version", "hangs=--stages 4", "--version", "broken=--stages 5")
        self.assertIn("copylift::", self.read("b/timed/sgemv/default.cu"))
        self.program("bin/nvcc", NVCC)
        self.program("bin/nvidia-smi", "echo 'NVIDIA Z1, 580.1'")
        self.program("bin/compute-sanitizer", 'for last; do :; done; exec "$last"')
        self.call("make", "-C", "b", "LIMIT=2", "TOOLS=memcheck", env={"PATH": f"{self.dir}/bin:/usr/bin:/bin"}, status=2)

        self.write("page.md", "a\n<!-- benchmarks/publish writes from here -->\nold\n<!-- to here -->\nz\n")
        self.call(SOURCE_DIR / "benchmarks/publish", "b/results/table.md", "--page", "page.md")
        page = self.read("page.md")
        self.assertRegex(page, r"(?s)^a\n<!--.*-->\nMeasured on an NVIDIA Z1, with driver 580.1 and nvcc 13.0.*-->\nz\n$")
        head, _, row = ([cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines()[4:7])
        self.assertEqual(dict(zip(head, row)),
                         {"kernel": "sgemv", "original, µs": "100", "default": "1.25", "again": "1.25", "none": "unchanged",
                          "pipeline": "differ", "hangs": "missing", "broken": "missing", "cuBLAS": "4.00"})
        for line in ("on other tile loops | 1.25, over 1", "memcheck, 1 of 3 ", "mine/hangs.default.sm_80, memcheck: hung",
                     "mine/broken.default.sm_80, memcheck: not-built"):
            self.assertIn(line, page)
        self.call(SOURCE_DIR / "benchmarks/publish", "b/Makefile", "--page", "page.md", status=2)
        self.assertEqual(self.read("page.md"), page)


main()

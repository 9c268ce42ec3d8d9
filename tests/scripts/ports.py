#!/usr/bin/env python3
"""The rewrites of two baselines against ports of them that were written directly, as nvcc compiles both for sm_80."""
import re

import sass
from harness import SOURCE_DIR, Case, main


class Ports(Case):
    def figures(self, source, threads, *flags):
        said = self.call("nvcc", "-arch=sm_80", "-cubin", "-Xptxas", "-v", f"-I{SOURCE_DIR}/runtime_headers", *flags,
                         source, "-o", "kernel.cubin").stderr
        registers, shared = (int(re.search(pattern, said)[1]) for pattern in (r"(\d+) registers", r"(\d+) bytes smem"))
        loop = sass.tile_loop(sass.instructions(self.call("cuobjdump", "-sass", "kernel.cubin").stdout))
        return {
            "registers": registers,
            "spills": int(re.search(r"(\d+) bytes spill stores", said)[1]),
            "blocks": sass.resident_blocks(threads, registers, shared),
            "instructions": sass.aligned_path(loop),
            "barriers": sum("BAR.SYNC" in text for _, text in loop),
            "wide": any("LDGSTS.E.BYPASS.128" in text for _, text in loop),
        }

    def compare(self, name, threads):
        source = SOURCE_DIR / "tests/ports" / name
        self.rewrite(source, "-o", "ours.cu", "--", "-DBASELINE")
        port, ours = self.figures(source, threads), self.figures("ours.cu", threads, "-DBASELINE")
        print(f"\n{name}\n  port:     {port}\n  copylift: {ours}")
        self.assertEqual((ours["spills"], ours["barriers"], ours["wide"]), (0, 1, True))
        self.assertGreaterEqual(ours["blocks"], port["blocks"])
        self.assertLessEqual(ours["instructions"], 1.10 * port["instructions"])

    def test_tiled(self):
        self.compare("sgemm_tiled_async.cu", 1024)

    def test_register_tiled(self):
        self.compare("sgemm_regtile_async.cu", 256)


main()

#!/usr/bin/env python3
"""The rewrites of two baselines against ports of them that were written directly, as nvcc compiles both."""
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

    def engine_figures(self, source, threads, *flags):
        """Of the kernel that makes tensor copies."""
        self.call("nvcc", "-arch=sm_90", "-cubin", f"-I{SOURCE_DIR}/runtime_headers", *flags, source, "-o", "kernel.cubin")
        listing = next(part for part in self.call("cuobjdump", "-sass", "kernel.cubin").stdout.split("Function : ")
                       if "UTMALDG" in part)
        usage = self.call("cuobjdump", "-res-usage", "kernel.cubin").stdout.split(listing.split()[0] + ":")[1]
        registers, stack, shared = (int(re.search(name + r":(\d+)", usage)[1]) for name in ("REG", "STACK", "SHARED"))
        return {"registers": registers, "stack": stack, "blocks": sass.resident_blocks(threads, registers, shared, 228),
                "instructions": len(sass.tile_loop(sass.instructions(listing)))}

    def compare_engines(self, name, threads):
        ports = SOURCE_DIR / "tests/ports"
        self.rewrite(ports / f"{name}_async.cu", "--target", "sm_90", "-o", "ours.cu", "--", "-DBASELINE")
        port = self.engine_figures(ports / f"{name}_tma.cu", threads)
        ours = self.engine_figures("ours.cu", threads, "-DBASELINE")
        print(f"\n{name}_tma.cu\n  port:     {port}\n  copylift: {ours}")
        self.assertEqual(ours["stack"], 0)
        self.assertGreaterEqual(ours["blocks"], port["blocks"])
        self.assertLessEqual(ours["instructions"], 1.10 * port["instructions"])

    def test_tiled_by_tensor_copies(self):
        self.compare_engines("sgemm_tiled", 1024)
        architectures = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (75, 80, 90, 100, 120)]
        self.call("nvcc", *architectures, "-Werror", "all-warnings", "-DBASELINE", f"-I{SOURCE_DIR}/runtime_headers",
                  "ours.cu", "-o", "fat")
        listings = re.findall(r"(?s)code for sm_(\d+)(.*?)(?=code for|$)", self.call("cuobjdump", "-sass", "fat").stdout)
        self.assertEqual(sorted(int(number) for number, code in listings if "UTMALDG" in code), [90, 100, 120])

    def test_register_tiled_by_tensor_copies(self):
        self.compare_engines("sgemm_regtile", 256)

    def test_tiled(self):
        self.compare("sgemm_tiled_async.cu", 1024)

    def test_register_tiled(self):
        self.compare("sgemm_regtile_async.cu", 256)


main()

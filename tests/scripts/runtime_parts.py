#!/usr/bin/env python3
"""--copy-headers and --self-contained give a project as much of the runtime as it needs, and no more."""
import re

from harness import COPYLIFT, INCLUDE, SOURCE_DIR, Case, cuda_flags, hip_compiler, kernel, launch, main
from releases import ARCHIVES, joined, rewrites_by_target
from rtc import hiprtc_code, nvrtc_ptx

BLOCK = "// From copylift's runtime"
FOR_RTC = kernel(prefix='extern "C" ')
LAUNCH = ["--launch", "multiply", "--grid", "1", "--block", "16,16", *["--arg", "buffer:1024"] * 3, "--arg", "32"]
USES_VIEW = INCLUDE + """
__global__ void viewer(float *o) { __shared__ float s[4][5]; *o = copylift::padded_view<4, 1>(s)[1][1] = 1; }
"""


class Parts(Case):
    def rewrite(self, *arguments, **keywords):
        return super().rewrite("--no-tune", "--cuda-path", "none", "--hip-path", "none", *arguments, **keywords)

    def device_code(self, name, *flags, target="sm_80"):
        return self.call("clang++-22", "-x", "cuda", "--cuda-device-only", f"--cuda-gpu-arch={target}", *cuda_flags(),
                         "-S", "-emit-llvm", *flags, name, "-o", "-").stdout


class CopiedHeaders(Parts):
    def test_an_sm_80_rewrite_brings_no_other_hardware(self):
        self.write("k.cu", kernel())
        self.rewrite("-i", "k.cu", "--copy-headers", "include")
        self.call("nvcc", "-arch=sm_80", "-Iinclude", "-DStages=3", "-ptx", "k.cu")
        self.assertIn("cp.async", self.read("k.ptx"))
        copied = b"".join(self.snapshot("include").values())
        self.assertNotRegex(copied, rb"amdgcn|amdgpu|mbarrier|cp\.async\.bulk|load_strip")
        self.assertLess(copied.count(b"\n"), 2500)
        self.assertIn("--copy-headers", self.call("cc", "-E", "-xc++", "-D__HIP__", "-D__HIPCC_RTC__", "-Iinclude", "k.cu", status=1).stderr)
        before = self.snapshot()
        self.rewrite("-i", "k.cu", "--copy-headers", "include", "--", "-Iinclude")
        self.assertEqual(self.snapshot(), before)

    def test_a_later_run_adds_to_the_copy_and_is_not_held_back_by_it(self):
        self.write("old.cu", USES_VIEW)
        self.rewrite("-i", "old.cu", "--copy-headers", "include")
        self.assertNotIn(b"start_prefetch", b"".join(self.snapshot("include").values()))
        self.write("new.cu", kernel())
        self.call(COPYLIFT, "verify", "new.cu", *LAUNCH, "--", "-Iinclude")
        self.rewrite("-i", "--strict", "new.cu", "--copy-headers", "include", "--", "-Iinclude")
        self.write("both.cu", '#include "old.cu"\n#include "new.cu"\n')
        self.assertIn("cp.async", self.device_code("both.cu", "-Iinclude"))

    def test_another_versions_copy_is_replaced_in_full(self):
        self.write("include/copylift/detail/older.h", "// copylift\n")
        self.write("k.cu", USES_VIEW)
        self.rewrite("-i", "k.cu", "--copy-headers", "include")
        self.rewrite("--copy-headers", "whole")
        self.assertEqual(self.snapshot("include"), {**self.snapshot("whole"), "copylift/detail/older.h": b"// copylift\n"})
        source = SOURCE_DIR / "runtime_headers"
        self.assertLess({str(path.relative_to(source)) for path in source.rglob("*.h")}, set(self.snapshot("whole")))


class SelfContained(Parts):
    def test_nvrtc_compiles_it_with_no_include_path(self):
        self.write("k.cu", FOR_RTC)
        usual, alone = self.rewrite("k.cu").stdout, self.rewrite("--self-contained", "k.cu", "--", "-DStages=3").stdout
        self.assertNotRegex(alone, "#include|amdgcn|mbarrier|launch_config")
        ptx = nvrtc_ptx(alone, "-arch=compute_80", "-DStages=3")
        self.assertIn("cp.async", ptx)
        headers = self.call(COPYLIFT, "--include-dir").stdout.strip()
        included = nvrtc_ptx(usual.replace("async.h", "tensor.h"), "-arch=compute_80", f"-I{headers}")
        self.assertEqual(ptx.split(".entry")[1], included.split(".entry")[1])

    def test_hiprtc_compiles_it_with_no_include_path(self):
        self.write("k.hip", FOR_RTC)
        alone = self.rewrite("--self-contained", "k.hip").stdout
        self.assertIn(b"multiply.kd", hiprtc_code(alone, "--gpu-architecture=gfx90a"))
        self.assertIn("pipe.commit_stage(", alone)

    def test_it_is_renewed_for_a_new_kernel_and_serves_its_whole_unit(self):
        self.write("old.cuh", ("\ufeff" + USES_VIEW).replace("\n", "\r\n"))
        self.write("k.cu", '#include "old.cuh"\n')
        self.rewrite("-i", "--self-contained", "k.cu")
        self.assertNotIn("start_prefetch", self.read("old.cuh"))
        self.write("k.cu", self.read("k.cu") + kernel() + launch())
        self.call("cp", "k.cu", "plain.cu")
        self.rewrite("-i", "--strict", "--self-contained", "k.cu")
        for name in ("old.cuh", "k.cu"):
            self.assertEqual((self.read(name).count(BLOCK), INCLUDE in self.read(name)), (1, False))
        self.assertNotRegex(self.read("old.cuh"), r"(?<!\r)\n")
        self.assertRegex(self.call(COPYLIFT, "verify", "plain.cu", "--against", "k.cu", *LAUNCH).stdout, r"[1-9]\d* async copies")
        self.rewrite("--dry-run", "--self-contained", "k.cu")
        self.call(COPYLIFT, "check", "--cuda-path", "none", "k.cu")

    def test_it_finds_every_declaration(self):
        by_target = rewrites_by_target(ARCHIVES[-1], self.dir)
        for name, targets in (("all.cu", ["sm_80", "sm_90"]), ("all.hip", ["gfx950", "gfx1250"])):
            program = joined(sorted({path for target in targets for path in by_target[target]}))
            todays = "".join(path.read_text() for path in (SOURCE_DIR / "tests/golden").glob("*.expected" + name[3:]))
            names = sorted(set(re.findall(r"copylift::\w+|COPYLIFT_\w+|#include <copylift.*", program + todays)))
            self.write(name, "\n".join(word if "#" in word else f"// {word}" for word in names) + "\n")
            self.rewrite("-i", "--self-contained", name)
            block = self.read(name).split("// End of")[0].split(BLOCK)[1]
            self.assertEqual([word for word in names if "#" not in word and not re.search(rf"\b{word.split(':')[-1]}\b", block)], [])
            self.write(name, self.read(name) + re.sub(r"#include <copylift.*", "", program))
        self.call("clang++-22", "-x", "cuda", "--cuda-device-only", "--cuda-gpu-arch=sm_90", *cuda_flags(), "-fsyntax-only", "all.cu")
        self.call(*hip_compiler("gfx950", "gfx1250"), "-fsyntax-only", "all.hip")


main()

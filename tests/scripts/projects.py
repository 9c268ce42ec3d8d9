#!/usr/bin/env python3
"""Whole projects: compilation databases, directories, and whose files may be edited."""
import json
import os
import pty
import subprocess

from harness import COPYLIFT, INCLUDE, Case, kernel, kernels_of, launch, main

# The loop writes through `out`, so a prefetch is right only where the two do not overlap.
SMOOTH = """__global__ void smooth(const float *in, float *out, int n)
{
    __shared__ float tile[128];
    for (int base = 0; base < n; base += 128) {
        tile[threadIdx.x] = in[base + threadIdx.x];
        __syncthreads();
        out[base + threadIdx.x] = tile[threadIdx.x] + tile[127 - threadIdx.x];
        __syncthreads();
    }
}
"""


def smooth_launch(function, second):
    return f"""void {function}(int n)
{{
    float *a, *b;
    cudaMalloc(&a, 4 * n);
    cudaMalloc(&b, 4 * n);
    smooth<<<1, 128>>>(a, {second}, n);
}}
"""


class Project(Case):
    def database(self, *entries):
        """Each entry is a file and its command, as a string or a list; they run in build/."""
        self.write("build/compile_commands.json", json.dumps([
            {"directory": str(self.dir / "build"), "file": f"../{file}",
             "command" if isinstance(command, str) else "arguments": command} for file, command in entries]))

    def nvcc_database(self, *files):
        self.database(*[(file, f"nvcc -arch=sm_80 -c ../{file}") for file in files])


class NamesInGates(Case):
    """A gate in a header may name only what every unit that includes the header has."""

    SHAPED = """template <float (*shape)(real)> __global__ void shaped(const float *in, float *out)
{
    __shared__ float line[64];
    line[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = shape(line[63 - threadIdx.x]);
}
"""

    def names_function(self, includes, parameter="real"):
        self.write("real.cuh", "#pragma once\ntypedef float real;\n")
        self.write("twice.cuh", f"#pragma once\ninline __device__ float twice({parameter} x) {{ return 2 * x; }}\n")
        self.write("all.cuh", '#pragma once\n#include "twice.cuh"\n')
        self.write("shaped.cuh", f'#include "real.cuh"\n{includes}{self.SHAPED}')
        self.write("a.cu", '#include "real.cuh"\n#include "twice.cuh"\n#include "shaped.cuh"\n'
                           "void run(float *in, float *out) { shaped<twice><<<1, 64>>>(in, out); }\n")
        self.rewrite("--all", "-i", "a.cu")
        return "::twice" in self.read("shaped.cuh")

    def test_a_function_that_the_header_includes(self):
        self.assertTrue(self.names_function('#include "all.cuh"\n'))

    def test_a_function_that_only_the_unit_includes(self):
        self.assertFalse(self.names_function(""))

    def test_a_function_that_some_builds_include(self):
        self.assertFalse(self.names_function('#ifndef LEAN\n#include "all.cuh"\n#endif\n'))

    def test_a_function_that_fits_only_in_this_build(self):
        self.assertFalse(self.names_function('#include "all.cuh"\n', parameter="float"))


class Databases(Project):
    def test_each_compiler_and_a_shared_header(self):
        self.write("my inc/shared.cuh", "#pragma once\n" + kernel("shared", "template <int N>\n"))
        for name in "ab":
            self.write(f"src/{name}.cu", '#include "shared.cuh"\n' + launch("shared<VALUE>", name))
        self.write("src/c.hip", "#include <hip/hip_runtime.h>\n" + kernel("on_amd"))
        self.write("src/host.cpp", "int main() {}\n")
        self.write("build/includes.rsp", '-I"../my inc"')
        self.database(
            ("src/a.cu", "nvcc -forward-unknown-to-host-compiler -DVALUE=1,OTHER --options-file includes.rsp "
                         "--generate-code=arch=compute_86,code=[sm_86] -Xcompiler=-fPIC -x cu -c ../src/a.cu -o a.o"),
            ("src/b.cu", ["clang++", "@includes.rsp", "-DVALUE=2", "--cuda-gpu-arch=sm_86", "-c", "../src/b.cu"]),
            ("src/c.hip", "hipcc --offload-arch=gfx942 -c ../src/c.hip"),
            ("src/host.cpp", "g++ -c ../src/host.cpp"))
        serial = self.rewrite("-p", "build", "--diff", "-j1")
        done = self.rewrite("-p", "build", "-i", "-j", "4", "--report", "r.json")
        self.assertEqual(done.stderr, serial.stderr)
        self.assertRegex(done.stderr, r"src/c.hip:.* 4 bytes at a time")
        self.assertRegex(done.stderr, r"units: +3 read, 0 skipped\nkernels: +2 rewritten of 2, in 2 files\ncopies: +4 tile")
        self.assertEqual(self.rewritten_files(), ["my inc/shared.cuh", "src/c.hip"])
        self.assertEqual(self.read("my inc/shared.cuh").count(INCLUDE), 1)
        report = json.loads(self.read("r.json"))
        self.assertEqual(report["target"], "sm_86")
        self.assertEqual(sorted(entry["name"] for entry in kernels_of(report)), ["on_amd", "shared<1>", "shared<2>"])

    def test_operands_select_entries_or_the_units_around_a_header(self):
        self.write("h.cuh", kernel("in_header"))
        self.write("one/a.cu", '#include "../h.cuh"\n' + kernel("a"))
        self.write("two/b.cu", kernel("b"))
        self.write("other.cu", "")
        self.nvcc_database("one/a.cu", "two/b.cu")
        for operand, names in [("two", ["b"]), ("one/a.cu", ["a", "in_header"]), ("h.cuh", ["in_header"])]:
            self.assertEqual(sorted(entry["name"] for entry in kernels_of(self.report("-p", "build", operand))), names)
        self.assertIn("no CUDA or HIP entry", self.rewrite("-p", "build", "other.cu", status=2).stderr)

    def test_extra_arg(self):
        self.write("a.cu", "#include <config.h>\n" + kernel())
        self.write("extra/config.h", "")
        self.nvcc_database("a.cu")
        self.rewrite("-p", "build", "--dry-run", status=2)
        self.rewrite("-p", "build", "--dry-run", "--extra-arg=-Iextra", status=1)


class Launches(Project):
    def rewritten(self, *files):
        self.nvcc_database(*files)
        return self.rewrite("-p", "build", "--all", "--diff").stdout

    def test_a_launch_in_another_unit_chooses_the_plan(self):
        self.write("kernel.cu", kernel().replace("16][16]", "32][32]").replace("16", "blockDim.x"))
        self.write("host.cu", "__global__ void multiply(const float *, const float *, float *, int);\n" + launch())
        seen = self.rewritten("kernel.cu", "host.cu")
        self.assertEqual(seen, self.rewrite("kernel.cu", "--all", "--diff", "--block", "16,16").stdout)
        self.assertNotEqual(seen, self.rewritten("kernel.cu"))

    def test_no_launch_is_taken_for_a_proof(self):
        self.write("kernel.cu", SMOOTH + smooth_launch("apart", "b") + "int main() { apart(128); }\n")
        self.write("same.cu", "__global__ void smooth(const float *, float *, int);\n" + smooth_launch("same", "a + 128"))
        alone = self.rewritten("kernel.cu")
        self.assertIn(INCLUDE, alone)
        self.assertEqual(self.rewritten("kernel.cu", "same.cu"), alone)


class Directories(Project):
    def test_included_sources_and_lone_headers(self):
        self.write("src/main.cu", 'typedef float real;\n#include "part.cu"\n')
        self.write("src/part.cu", kernel("part").replace("float", "real"))
        self.write("src/deep/lone.cuh", kernel("lone"))
        self.write("src/.hidden/k.cu", kernel())
        self.assertNotIn("parse-error", self.rewrite("-i", "src").stderr)
        self.assertEqual(self.rewritten_files(), ["src/deep/lone.cuh", "src/part.cu"])

    def test_other_peoples_headers_are_never_edited(self):
        headers = ["own.cuh", "more/own.cuh", "system/s.cuh", "third_party/t.cuh", "module/m.cuh", "../outside/o.cuh"]
        for index, header in enumerate(headers):
            self.write(f"repo/{header}", kernel(f"k{index}"))
        self.write("repo/.git/HEAD", "")
        self.write("repo/module/.git", "gitdir: ../.git/modules/module")
        self.write("repo/main.cu", "".join(f'#include "{name.removeprefix("system/")}"\n' for name in headers))
        flags = ["--", "-isystem", "repo/system"]
        self.rewrite("-i", "repo/main.cu", "--header-filter", "more/|third_party", *flags)
        self.assertEqual(self.rewritten_files(), ["repo/more/own.cuh"])
        self.rewrite("-i", "repo/main.cu", *flags)
        self.assertEqual(self.rewritten_files(), ["repo/more/own.cuh", "repo/own.cuh"])
        self.rewrite("-i", "repo/third_party/t.cuh")
        self.assertIn("repo/third_party/t.cuh", self.rewritten_files())

    def test_a_unit_that_crashes_the_parser_costs_that_unit(self):
        self.write("a.cu", kernel("a"))
        self.write("crash.cu", "#pragma clang __debug crash\n" + kernel("crash"))
        self.write("lost.cu", '#include "nowhere.h"\n' + kernel("lost"))
        self.write("z.cu", kernel("z"))
        self.rewrite("-i", ".", "--strict", status=2)
        self.assertEqual(self.rewritten_files(), [])
        done = self.rewrite("-i", ".")
        self.assertIn("the parser crashed on crash.cu", done.stderr)
        self.assertIn("2 read, 2 skipped", done.stderr)
        self.assertEqual(self.rewritten_files(), ["a.cu", "z.cu"])

    def test_remarks_come_as_each_unit_finishes(self):
        for name in ("first", "slow"):
            self.write(f"{name}.cu", '#include "common.cuh"\n' + kernel(name).replace("= sum;", "= twice(sum);"))
        self.write("common.cuh", "inline __device__ float twice(float v) { return 2 * v; }\n")
        self.write("nvcc", f"""#!/bin/sh
case "$*" in
*slow.cu*) timeout 60 sh -c 'until [ -e {self.dir}/seen ]; do sleep 0.1; done' || touch {self.dir}/late; exit 1 ;;
*first.cu*) exit 1 ;;
esac
exec nvcc "$@"
""").chmod(0o755)
        with subprocess.Popen([COPYLIFT, "rewrite", "-i", "-j2", "--no-cache", "--compiler", "./nvcc", "first.cu", "slow.cu"], cwd=self.dir,
                              env={**os.environ, "COPYLIFT_NO_TUNE": "0"}, stderr=subprocess.PIPE, text=True) as child:
            self.assertTrue(any(line.startswith("first.cu:10:") for line in child.stderr))
            self.assertIsNone(child.poll())
            self.write("seen", "")
            self.assertIn("slow.cu:10:", child.stderr.read())
        self.assertFalse((self.dir / "late").exists())
        self.assertEqual(self.rewritten_files(), ["first.cu", "slow.cu"])

    def test_progress_shows_only_on_a_terminal(self):
        self.write("a.cu", "")
        self.write("b.cu", "")
        self.assertNotIn("[2/2]", self.rewrite("--dry-run", ".").stderr)
        ours, theirs = pty.openpty()
        subprocess.run([COPYLIFT, "rewrite", "--dry-run", "."], cwd=self.dir, stderr=theirs, check=True)
        self.assertIn(b"[2/2] b.cu", os.read(ours, 4096))
        os.close(ours)
        os.close(theirs)


main()

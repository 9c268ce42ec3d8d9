#!/usr/bin/env python3
""".copylift files, and the flags that PyTorch implies."""
import json
import os
import sys

from harness import COPYLIFT, LONE_COPY, Case, kernel, kernels_of, launch, main

SOURCE = '#include "size.h"\nstatic_assert(SIZE == WANTED, "");\n'


def stages(report):
    return {entry["name"]: max(copy["stages"] for copy in entry["copies"]) for entry in kernels_of(report)}


class Settings(Case):
    def setUp(self):
        super().setUp()
        self.write("my include/size.h", "#define SIZE 2\n")
        self.write(".copylift", "# Ours\ntarget: sm_86\nflags: -I'my include' -DWANTED=2\nstages: 3\nexclude: [old/]\n")
        self.write("src/a.cu", SOURCE + kernel("a_tiles") + launch("a_tiles"))
        self.write("src/deep/.copylift", "inherit: true\nstages: 4\nkernel:\n  - b*\n")
        self.write("src/deep/b.cu", SOURCE + kernel("b_tiles") + launch("b_tiles") + kernel("unwanted"))
        self.write("apart/.copylift", "")
        self.write("apart/c.cu", "#ifdef WANTED\n#include <absent.h>\n#endif\n" + kernel("c_tiles") + launch("c_tiles"))
        self.write("old/d.cu", "#include <absent.h>\n")

    def test_each_directory_has_its_own(self):
        done = self.rewrite(".", "--no-tune", "--strict", "--format", "json")
        self.assertEqual(stages(json.loads(done.stdout)), {"a_tiles": 3, "b_tiles": 4, "c_tiles": 2})
        self.assertNotIn("parse-error", done.stderr)
        report = self.report("a.cu", "--no-tune", cwd=self.dir / "src")
        self.assertEqual((report["target"], stages(report)), ("sm_86", {"a_tiles": 3}))

    def test_a_directory_run_finds_a_header_that_is_in_one_place(self):
        self.write("apart/c.cu", "#include <lib/one.h>\n" + kernel())
        self.write("apart/include/lib/one.h", '#include "two.h"\n')
        self.write("apart/other/two.h", "")
        self.assertRegex(self.rewrite("apart", "--diff").stderr, "(?s)assuming -Iapart/include.*-Iapart/other.*1 rewritten")
        self.rewrite("apart", "--diff", "--strict", status=2)
        self.write("apart/again/two.h", "")
        self.assertIn("'two.h' file not found", self.rewrite("apart", "--diff", status=2).stderr)

    def test_the_command_line_wins(self):
        report = self.report("src/deep/b.cu", "--no-tune", "--stages", "2", "--target", "sm_89")
        self.assertEqual((report["target"], stages(report)), ("sm_89", {"b_tiles": 2}))
        self.rewrite("src/a.cu", "--no-settings", status=2)

    def test_a_build_keeps_its_own_flags(self):
        self.write("src/a.cu", self.read("apart/c.cu"))
        self.write("compile_commands.json", json.dumps(
            [{"directory": ".", "file": name, "command": f"nvcc -c {name}"} for name in ["src/a.cu", "old/d.cu"]]))
        self.assertEqual(stages(self.report("-p", ".", "--strict", "--no-tune")), {"c_tiles": 3})
        compiler = self.write("nvcc", "#!/bin/sh\ncat src/a.cu\n")
        compiler.chmod(0o755)
        self.assertIn("3 stages", self.call(COPYLIFT, "cc", "--strict", "--no-tune", compiler, "src/a.cu").stderr)
        self.call(COPYLIFT, "cc", "--strict", compiler, "old/d.cu")

    def test_verify_takes_flags_from_the_settings_or_a_database(self):
        self.write("src/a.cu", SOURCE + LONE_COPY)
        words = ["verify", "src/a.cu", "--launch", "reverse", "--grid", "1", "--block", "64", *["--arg", "buffer:64"] * 2]
        self.call(COPYLIFT, *words)
        self.write("out/compile_commands.json", json.dumps(
            [{"directory": ".", "file": "../src/a.cu", "command": "nvcc '-I../my include' -DWANTED=2 --odd -c ../src/a.cu"}]))
        self.call(COPYLIFT, *words, "--no-settings", "-p", "out")

    def test_files_as_people_save_them(self):
        text = self.read(".copylift")
        for saved in [b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), text.encode("utf-16"), f"---\n{text}...\n"]:
            self.write(".copylift", saved)
            self.assertEqual(stages(self.report("src/a.cu", "--no-tune")), {"a_tiles": 3})

    def test_each_mistake_has_its_line(self):
        for line, words in [("stage: 3", "unknown key 'stage'"), ("stages: 99", "from 1 to 8"), ("all: maybe", "true or false"),
                            ("target: sm_1", "unknown target"), ("stages:", "needs a value"), ("pin: B", "given twice"),
                            ("flags: [-DA=1,2]", "not a compiler flag"), ("flags: -I$HOME/x", "nothing is expanded"),
                            ("flags: -ccbin ./mine", "can name a program"), ("output: k.cu", "unknown key"),
                            ("flags: --odd", "unknown compiler flag"), ("block: a: b", "not YAML"), ("kernel: *_a", "not YAML")]:
            self.write("apart/.copylift", f"pin: A\n{line}\n")
            self.assertRegex(self.rewrite("apart/c.cu", status=2).stderr, f"^apart/.copylift:2:[0-9]+: error: .*{words}")


class PyTorch(Case):
    """With a stand-in for an installed PyTorch. scripts/test-pytorch uses the real one."""

    def setUp(self):
        super().setUp()
        self.write("site/torch/__init__.py", "raise SystemExit('importing torch is slow')\n")
        self.write("site/torch/utils/cpp_extension.py",
                   "COMMON_NVCC_FLAGS = [\n '-D__CUDA_NO_HALF_OPERATORS__',\n '-D__CUDA_NO_HALF2_OPERATORS__'\n]\nx = '-std=c++20'\n")
        self.write("site/torch/include/ATen/ATen.h", "#pragma once\n" + kernel("theirs"))
        self.write("site/torch/include/c10/macros/Macros.h", "")
        self.write("site/torch/include/torch/csrc/api/include/torch/types.h", "#include <ATen/ATen.h>\n")
        self.write("ext/setup.py", "flags = ['-U__CUDA_NO_HALF2_OPERATORS__']  # not -U__CUDA_NO_HALF_OPERATORS__\n")
        self.write("ext/k.cu", "#include <torch/types.h>\n#if !defined __CUDA_NO_HALF_OPERATORS__ || defined __CUDA_NO_HALF2_OPERATORS__"
                               " || __cplusplus < 202002\n#include <absent.h>\n#endif\n" + kernel() + launch())
        (self.dir / "bin").mkdir()
        (self.dir / "bin/python3").symlink_to(sys.executable)
        self.env = {"PYTHONPATH": self.dir / "site", "PATH": f"{self.dir}/bin:{os.environ['PATH']}"}

    def test_its_flags_are_found_and_its_headers_are_cached(self):
        self.write("ext/sysconfig.py", "raise SystemExit('the working directory must not be searched')\n")
        env = {**self.env, "COPYLIFT_CACHE_DIR": self.dir / "cache"}
        self.assertEqual(stages(self.report(".", "--no-tune", env=env, cwd=self.dir / "ext")), {"multiply": 2})
        (index,) = self.dir.glob("cache/headers/*.index")
        self.assertIn(b"ATen/ATen.h", index.read_bytes())

    def test_a_python_without_it_is_named(self):
        self.write("site/torch/utils/cpp_extension.py", "")
        self.assertIn("activate the environment", self.rewrite("ext/k.cu", env=self.env, status=2).stderr)


main()

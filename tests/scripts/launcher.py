#!/usr/bin/env python3
"""`copylift cc` in front of real compilers."""
import re

from harness import COPYLIFT, Case, cuda_flags, kernel, launch, main

NVCC = ["nvcc", "-arch=sm_80"]


class Launcher(Case):
    def setUp(self):
        super().setUp()
        self.write("src/tile.cuh", "#pragma once\n" + kernel() + 'static_assert(__LINE__ == 19, "");\n')
        self.write("src/wrap.h", '#include "tile.cuh"\n')
        self.write("src/k.cu", '#include "wrap.h"\n' + launch())

    def cc(self, *arguments, **keywords):
        return self.call(COPYLIFT, "cc", *arguments, **keywords)

    def dependencies(self, depfile):
        words = re.split(r"(?<!\\)\s+", self.read(depfile).replace("\\\n", " ").split(":", 1)[1].strip())
        return {(self.dir / word.replace("\\ ", " ")).resolve() for word in words}

    def fake_compiler(self, script):
        path = self.write("bin/nvcc", "#!/bin/sh\n" + script)
        path.chmod(0o755)
        return path

    def test_nvcc_compiles_a_copy_and_blames_the_original(self):
        (self.dir / "src").rename(self.dir / "my src")
        (self.dir / "inc").mkdir()
        (self.dir / "inc/lib").symlink_to("../my src")
        self.write("my src/k.cu", "#include <lib/tile.cuh>\n" + self.read("my src/k.cu"))
        self.write("my src/tile.cuh", self.read("my src/tile.cuh").replace("= sum;", "= sum; int idle;"))
        before = self.snapshot("my src")
        done = self.cc("--strict", *NVCC, "-Iinc", "-lineinfo", "-MD", "-MF", "k.d", "-cubin", "my src/k.cu", "-o", "k.cubin")
        self.assertEqual(self.snapshot("my src"), before)
        self.assertHasAsyncCopies("k.cubin")
        self.assertRegex(done.stderr, r"(?m)^inc/lib/tile\.cuh\(17\): warning.*idle")
        lines = self.call("nvdisasm", "-g", "k.cubin").stdout
        self.assertRegex(lines, r'inc/lib/tile\.cuh", line 14\n[^#]*FFMA')
        self.assertNotIn("mirrors", lines)
        named = self.dependencies("k.d")
        self.assertLessEqual({self.dir / "my src" / name for name in ["k.cu", "wrap.h", "tile.cuh"]}, named)
        self.assertEqual([path for path in named if not path.exists()], [])

    def test_clang(self):
        self.cc("--strict", "clang++-22", *cuda_flags(), "--cuda-gpu-arch=sm_80", "--cuda-device-only", "-O2",
                "-MMD", "-S", "src/k.cu", "-o", "k.ptx")
        self.assertIn("cp.async", self.read("k.ptx"))
        self.assertEqual(self.dependencies("k.d"), {self.dir / "src" / name for name in ["k.cu", "wrap.h", "tile.cuh"]})

    def test_make_prefix_with_ccache_behind(self):
        self.write("Makefile", "k.o: src/k.cu\n\t$(NVCC) -arch=sm_80 -MD -MF k.d -c $< -o $@\n-include k.d\n")
        env = {"CCACHE_DIR": self.dir / "ccache"}
        make = ["make", "NVCC=copylift cc --strict ccache nvcc"]
        self.call(*make, env=env)
        self.call(*make, "-q")
        (self.dir / "k.o").unlink()
        self.call(*make, env=env)
        self.assertRegex(self.call("ccache", "--print-stats", env=env).stdout, r"(direct|preprocessed)_cache_hit\t1")
        self.assertHasAsyncCopies("k.o")
        self.call(*make, "-q")
        (self.dir / "src/tile.cuh").touch()
        self.call(*make, "-q", status=1)

    def test_commands_with_nothing_to_rewrite_pass_through_word_for_word(self):
        compiler = self.fake_compiler('printf "[%s]" "$@"; exit 7')
        self.write("plain.cu", "/*\n#include \"src/tile.cuh\"\n*/ // #include it\n#pragma clang __debug crash\n")  # it is not even parsed
        for words in [["-c", "plain.cu", "-DA=\"it's $HOME\"", "a b"], ["-E", "src/k.cu"], ["a.o", "-o", "app"], ["--version"]]:
            done = self.cc(compiler, *words, status=7)
            self.assertEqual((done.stdout, done.stderr), ("".join(f"[{word}]" for word in words), ""))

    def test_a_rewrite_that_does_not_compile_falls_back(self):
        compiler = self.fake_compiler('case "$*" in *mirrors*) echo "error: no" >&2; exit 1;; esac; echo "$@"')
        done = self.cc(compiler, "-c", "src/k.cu")
        self.assertEqual(done.stdout, "-c src/k.cu\n")
        self.assertIn("warning: the rewrite of src/k.cu does not compile", done.stderr)
        self.assertEqual(self.cc("--strict", compiler, "-c", "src/k.cu", status=2).stdout, "")

    def test_a_rewrite_that_fails_falls_back(self):
        compiler = self.fake_compiler('echo "$@"')
        self.write("crash.cu", "#pragma clang __debug crash\n" + kernel())
        self.write("k.hip", "#include <absent.h>\n" + kernel())
        for source, cause in [("crash.cu", "the parser crashed"), ("k.hip", "file not found")]:
            done = self.cc(compiler, "-c", source)
            self.assertEqual(done.stdout, f"-c {source}\n")
            self.assertRegex(done.stderr, f"warning: .*{cause}")
            self.assertNotIn("error:", done.stderr)
            self.assertEqual(self.cc("--strict", compiler, "-c", source, status=2).stdout, "")

    def test_the_users_own_error_is_the_compilers_alone(self):
        self.write("src/k.cu", self.read("src/k.cu") + "int broken = nothing;\n")
        done = self.cc("-q", *NVCC, "-ptx", "src/k.cu", status=None)
        plain = self.call(*NVCC, "-ptx", "src/k.cu", status=None)
        self.assertNotEqual(plain.returncode, 0)
        self.assertEqual((done.returncode, done.stderr), (plain.returncode, plain.stderr))

    def test_forced_and_computed_includes(self):
        self.write("src/config.h", "#pragma once\nstruct Config {};\n")
        self.write("src/k.cu", '#include "config.h"\n#define NAME "tile.cuh"\n#include NAME\n' + launch())
        self.cc("--strict", *NVCC, "-include", "src/config.h", "-ptx", "src/k.cu", env={"COPYLIFT_CACHE_DIR": "/dev/null"})
        self.assertIn("cp.async", self.read("k.ptx"))


main()

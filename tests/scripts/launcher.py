#!/usr/bin/env python3
"""`copylift cc` in front of real compilers."""
import json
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
        compiler = self.fake_compiler('case "$*" in *-isystem*) echo "error: no" >&2; exit 1;; esac; echo "$@"')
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

    def preprocessor(self):
        """Stands in for nvcc where only the text that it would see matters. It logs each run."""
        return self.fake_compiler('echo run >>runs; exec gcc -E -P -x c++ -Istubs $(echo "$@" | sed s/-arch=sm_80//)')

    def preprocess(self, *words, before=(), **keywords):
        for name in ["async.h", "tensor.h"]:
            self.write(f"stubs/copylift/{name}", "")
        return self.cc(*before, self.preprocessor(), "-arch=sm_80", *words, **keywords)

    def test_the_compiler_sees_the_same_files_under_the_same_names(self):
        self.write("src/only_tested.h", "")
        self.write("src/k.cu", self.read("src/k.cu") + '#if __has_include("only_tested.h")\n'
                   "const char *seen[] = {__FILE__, __BASE_FILE__, __TIMESTAMP__};\n#endif\n")
        words = ["./src/../src/k.cu", "-MMD", "-MF", "k.d"]
        plain = self.call(self.preprocessor(), *words).stdout
        depfile = self.read("k.d")
        text = self.preprocess(*words, before=["--strict"]).stdout
        self.assertIn("copylift::", text)
        self.assertIn("seen", plain.splitlines()[-1])
        self.assertEqual(text.splitlines()[-1], plain.splitlines()[-1])
        self.assertEqual(set(self.read("k.d").split()) - {"\\", "stubs/copylift/async.h"}, set(depfile.split()) - {"\\"})
        self.assertEqual(self.read("runs"), "run\nrun\n")

    def test_every_way_to_reach_a_file_reaches_its_rewrite(self):
        self.write("a,b/main.cu", "#include <tile.cuh>\n" + launch())
        self.write("forced.cu", launch())
        self.write("words.rsp", "-Isrc a,b/main.cu")
        for before, words in [([], ["@words.rsp"]), ([], ["-include", "src/tile.cuh", "forced.cu"]),
                              (["env", "A=1", "nice", "-n", "1"], ["src/k.cu"]), (["timeout", "99", "env", "-i", "PATH=/usr/bin:/bin"], ["src/k.cu"]),
                              ([COPYLIFT, "cc"], ["src/k.cu"])]:
            with self.subTest(words=before + words):
                self.assertIn("copylift::", self.preprocess(*words, before=["--strict", *before]).stdout)

    def test_a_pipe_is_left_for_the_compiler(self):
        self.write("piped.cu", '#include "/dev/stdin"\n' + kernel("other"))
        for words, piped in [(["-x", "cu", "/dev/stdin"], kernel()), (["piped.cu"], kernel()), (["-optf", "/dev/stdin"], "-G")]:
            done = self.cc(self.fake_compiler("cat"), *words, input=piped.encode())
            self.assertEqual(done.stdout, piped)
            self.assertIn("can be read only once", done.stderr)

    def test_a_rewrite_that_was_not_compiled_is_not_reported(self):
        for script in ["echo object >k.o", 'case "$*" in *-isystem*) exit 1;; esac']:
            done = self.cc("--report", "r.json", self.fake_compiler(script), "-arch=sm_80", "src/k.cu", "-o", "k.o")
            self.assertIn("so the original was compiled", done.stderr)
            self.assertNotIn("[async-", done.stderr)
            self.assertEqual(json.loads(self.read("r.json"))["summary"]["kernels_rewritten"], 0)
        self.cc("--strict", self.fake_compiler("echo object >k.o"), "-arch=sm_80", "src/k.cu", "-o", "k.o", status=2)
        self.assertFalse((self.dir / "k.o").exists())
        self.assertIn("names no architecture", self.cc(self.fake_compiler("cat src/*"), "src/k.cu").stderr)

    def test_a_program_that_fails_under_run_is_run_once(self):
        done = self.cc(self.fake_compiler("echo ran; exit 3"), "-arch=sm_80", "-run", "src/k.cu", status=3)
        self.assertEqual(done.stdout, "ran\n")

    def test_a_recorded_parallel_build_is_a_database(self):
        self.call("git", "init", "-q")
        names = [f"u{number}" for number in range(6)]
        for name in names:
            self.write(f"sub/{name}.cu", kernel(name).replace("[16][16]", "[T][T]") if name == "u0" else "")
        self.write("sub/Makefile", f"all: {' '.join(name + '.o' for name in names)}\n%.o: %.cu\n\t$(NVCC) -c $< -o $@\n")
        make = ["make", "-j6", "-C", "sub", f"NVCC=copylift cc --record -n {self.fake_compiler('')} -arch=sm_90"]
        self.call(*make)
        (self.dir / "sub/u5.cu").rename(self.dir / "sub/u5.o")
        self.call(*make, env={"NVCC_APPEND_FLAGS": "-DT=16"})
        self.assertEqual([entry["file"] for entry in json.loads(self.read("compile_commands.json"))],
                         [str(self.dir / f"sub/{name}.cu") for name in names[:5]])
        report = self.report("-p", ".", "sub/u0.cu", "--block", "16,16")
        self.assertEqual((report["target"], report["summary"]["kernels_rewritten"]), ("sm_90", 1))
        self.write("other.json", '{"mine": 1}')
        self.cc("--strict", "--record", "other.json", self.fake_compiler(""), "src/k.cu", status=2)
        self.assertEqual(self.read("other.json"), '{"mine": 1}')


main()

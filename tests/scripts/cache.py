#!/usr/bin/env python3
"""The header cache changes no result, and is rebuilt when it is stale or corrupt."""
import os
import resource
import shutil

from harness import INCLUDE, SOURCE_DIR, Case, kernel, main

NEEDS_ONE = "#include <cuda_fp16.h>\nstatic_assert(FROM_HEADER == 1, \"\");\n"


class Cache(Case):
    """A copy of the shipped declarations stands in for an SDK: it is small, and the tests can change it."""

    def setUp(self):
        super().setUp()
        self.call("cmake", "--install", os.environ["COPYLIFT_BUILD_DIR"], "--prefix", self.dir)
        self.header = self.dir / "share/copylift/declarations/cuda_runtime.h"
        self.header.write_text(self.header.read_text() + "#define FROM_HEADER 1\n")
        self.write("k.cu", NEEDS_ONE + kernel())

    def run_it(self, *flags, options=(), **keywords):
        return self.call(self.dir / "bin/copylift", "rewrite", "k.cu", "--cuda-path", "none", *options, "--", *flags,
                         env={"COPYLIFT_CACHE_DIR": self.dir / "cache"}, **keywords)

    def entry(self, extension):
        (path,) = (self.dir / "cache/headers").glob(f"*.{extension}")
        return path

    def test_an_entry_is_shared_and_reused(self):
        self.run_it(options=["--no-cache"])
        self.assertFalse((self.dir / "cache").exists())
        self.run_it()
        built = self.entry("pch").stat().st_mtime_ns
        self.assertIn(INCLUDE, self.run_it("-DTILE=4", "-Ishare").stdout)
        self.assertEqual(self.entry("pch").stat().st_mtime_ns, built)

    def test_a_changed_header_is_read_again(self):
        self.assertNotIn("parse-error", self.run_it().stderr)
        before = self.header.stat()
        self.header.write_text(self.header.read_text().replace("FROM_HEADER 1", "FROM_HEADER 2"))
        os.utime(self.header, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertIn("parse-error", self.run_it().stderr)

    def test_pytorchs_headers_are_kept_from_the_arm_that_the_flags_choose(self):
        for name in ("ATen/ATen.h", "ATen/Other.h", "c10/macros/Macros.h"):
            self.write(f"include/{name}", "#pragma once\n")
        self.write("helper.h", "#ifdef OTHER\n#include <ATen/Other.h>\n#else\n#include <ATen/ATen.h>\n#endif\n")
        self.write("k.cu", '#ifndef ALONE\n#include "helper.h"\n#endif\n' + kernel())
        self.run_it("-Iinclude")
        index = self.entry("index").read_bytes()
        self.assertEqual((b"ATen/ATen.h" in index, b"ATen/Other.h" in index), (True, False))

    def test_no_room_costs_only_the_entry(self):
        done = self.run_it(options=["-q"], preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8192, 8192)))
        self.assertIn(INCLUDE, done.stdout)
        self.assertEqual(done.stderr, "")
        self.assertEqual(set(self.snapshot("cache").values()), {b""})

    def test_damage_is_repaired(self):
        expected = self.run_it().stdout
        for extension in ["pch", "index"]:
            for damage in [lambda old: b"", lambda old: old[:len(old) // 2], lambda old: old[:-999] + b"\xa5" * 8 + old[-991:]]:
                damaged = damage(self.entry(extension).read_bytes())
                self.entry(extension).write_bytes(damaged)
                self.assertEqual(self.run_it().stdout, expected)
                self.assertNotEqual(self.entry(extension).read_bytes(), damaged)

    def test_what_configures_or_shadows_a_header_is_obeyed(self):
        self.write("k.cu", "#include <string>\nstd::__cxx11::basic_string<char> text;\n" + kernel())
        self.assertNotIn("parse-error", self.run_it().stderr)
        self.assertIn("parse-error", self.run_it("-D_GLIBCXX_USE_CXX11_ABI=0").stderr)
        self.write("own/limits.h", "#include_next <limits.h>\n#define FROM_OWN 1\n")
        self.write("k.cu", "#include <string>\nint used = FROM_OWN;\n" + kernel())
        self.assertNotIn("parse-error", self.run_it("-Iown").stderr)
        self.write("k.cu", "#define __STDC_WANT_LIB_EXT1__ 1\n#include <map>\n" + kernel())
        shutil.rmtree(self.dir / "cache")
        self.run_it()
        self.assertNotIn(b"stl_map.h", self.entry("index").read_bytes())

    def test_the_programs_own_macros_and_guards_do_not_end_the_cached_headers(self):
        self.write("k.cu", "#define __EPSILON 1\n#ifndef A\n#define A\n#ifndef B\n#define B\n#include <map>\n#endif\n#endif\n" + kernel())
        self.run_it()
        self.assertIn(b"stl_map.h", self.entry("index").read_bytes())


class RealSdk(Case):
    def test_the_ir_is_the_same_with_and_without(self):
        self.write("k.cu", "#include <cassert>\n#include <cfloat>\n#include <vector>\n#include <cuda_fp16.h>\n" +
                   kernel(prefix="template <class T>\n").replace("void", "void __launch_bounds__(256)").replace(
                       "float sum = 0;", "assert(n % TILE == 0 && n < INT_MAX); T sum = -FLT_MAX;") +
                   "template __global__ void multiply<float>(const float *, const float *, float *, int);\n")
        for source in ["k.cu", SOURCE_DIR / "examples/sgemm.cu"]:
            cached, plain = (self.rewrite(source, "--dump=ir", *option, "--", "-DTILE=16") for option in [[], ["--no-cache"]])
            self.assertIn(INCLUDE, plain.stdout)
            self.assertEqual((cached.stdout, cached.stderr), (plain.stdout, plain.stderr))


main()

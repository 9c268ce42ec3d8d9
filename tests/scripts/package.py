#!/usr/bin/env python3
"""Installs copylift and uses it from an outside CMake project: in place, as a launcher, and through FetchContent."""
import os
import re
import shutil
import unittest
from pathlib import Path

from harness import COPYLIFT, INCLUDE, SOURCE_DIR, Case, kernel, launch, main

BUILD_DIR = os.environ["COPYLIFT_BUILD_DIR"]
LLVM_ROOT = re.search(r"COPYLIFT_LLVM_ROOT:\w+=(.*)", Path(BUILD_DIR, "CMakeCache.txt").read_text())[1]
PROJECT = """cmake_minimum_required(VERSION 3.20)
set(CMAKE_CUDA_ARCHITECTURES 80-real)
project(outside CUDA)
add_executable(app main.cu launch.cu)
target_include_directories(app PRIVATE include)
"""


class Package(Case):
    def install(self):
        """An installed copy, moved since."""
        self.call("cmake", "--install", BUILD_DIR, "--prefix", self.dir / "first place")
        return (self.dir / "first place").rename(self.dir / "moved here")

    def configure(self, lines, *options):
        self.write("app/CMakeLists.txt", PROJECT + lines)
        self.write("app/include/tile.cuh", "#pragma once\n" + kernel(prefix="template <int N>\n"))
        self.write("app/launch.cu", '#include "tile.cuh"\n' + launch("multiply<1>"))
        self.write("app/main.cu", '#include "tile.cuh"\nvoid run(const float *, const float *, float *, int);\n'
                                  "int main(int count, char **) { if (count > 1) run(0, 0, 0, 0); }\n")
        self.call("cmake", "-S", "app", "-B", "out", *options)

    def build(self):
        """Returns how many CUDA units were compiled."""
        return self.call("cmake", "--build", "out", "-j2").stdout.count("Building CUDA object")

    def check_builds(self):
        sources = self.snapshot("app")
        self.assertEqual(self.build(), 2)
        self.assertHasAsyncCopies("out/app")
        self.assertEqual(self.build(), 0)
        (self.dir / "app/include/tile.cuh").touch()
        self.assertEqual(self.build(), 2)
        self.assertEqual(self.snapshot("app"), sources)

    def test_rewritten_in_place(self):
        prefix = self.install()
        self.configure("find_package(copylift 0.1 REQUIRED)\ntarget_link_libraries(app PRIVATE copylift::runtime)\n",
                       f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-GUnix Makefiles")
        self.call(prefix / "bin/copylift", "rewrite", "-p", "out", "-i")
        self.assertIn(INCLUDE, self.read("app/include/tile.cuh"))
        self.check_builds()

    def test_through_the_launcher(self):
        self.configure("find_package(copylift REQUIRED)\ncopylift_rewrite(app STRICT OPTIONS --stages 3)\n",
                       f"-DCMAKE_PREFIX_PATH={self.install()}", "-GUnix Makefiles")
        self.check_builds()

    def test_the_old_find_package_cuda(self):
        prefix = self.install()
        self.write("app/k.cu", kernel() + launch())
        self.write("app/host.cpp", "")
        project = ("cmake_minimum_required(VERSION 3.5)\nproject(old CXX)\nfind_package(CUDA REQUIRED)\n"
                   "cuda_add_library(app k.cu OPTIONS -arch=sm_80)\nadd_library(host host.cpp)\n")
        self.write("app/CMakeLists.txt", project + "find_package(copylift REQUIRED)\ncopylift_rewrite(app host STRICT OPTIONS --no-tune)\n")
        configure = ["cmake", "-S", "app", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
        self.assertRegex(self.call(*configure).stderr, r"(?s)^(?!.*'app').*'host' is not rewritten")
        self.call("cmake", "--build", "out", "--target", "app")
        self.assertHasAsyncCopies("out/libapp.a")

        advice = self.rewrite("-p", "out", "-n", status=2).stderr
        option, database = re.search(r"'(-DCUDA_NVCC_EXECUTABLE:STRING=.*?)', build, and pass -p (.*)", advice).groups()
        self.call(*configure, option)
        self.call("cmake", "--build", "out", "--target", "app")
        self.assertIn(INCLUDE, self.rewrite("-p", database, "--diff", "--no-tune").stdout)

    @unittest.skipUnless(os.path.isdir("/usr/lib/llvm-22/include/clang-c"), "needs an LLVM prefix that holds nothing else")
    def test_a_header_is_never_paired_with_another_prefixs_library(self):
        self.write("half/include/jansson.h", "")
        done = self.call("cmake", "-S", SOURCE_DIR, "-B", "out", f"-DCMAKE_PREFIX_PATH={self.dir}/half", status=1)
        self.assertIn("has jansson.h but not its library", " ".join(done.stderr.split()))

    def test_through_fetch_content(self):
        shutil.copytree(SOURCE_DIR, self.dir / "upstream", symlinks=True, ignore=lambda directory, names: [
            name for name in names if directory == str(SOURCE_DIR) and name.startswith((".", "build"))])
        for words in [["init", "-q", "-b", "main"], ["add", "."], ["commit", "-q", "-m", "Snapshot"]]:
            self.call("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words, cwd=self.dir / "upstream")
        self.configure(f"""include(FetchContent)
FetchContent_Declare(copylift GIT_REPOSITORY {(self.dir / "upstream").as_uri()} GIT_TAG main)
FetchContent_MakeAvailable(copylift)
copylift_rewrite(TARGET app STRICT)
target_link_libraries(app PRIVATE copylift::runtime)
""", "-GNinja", f"-DCOPYLIFT_LLVM_ROOT={LLVM_ROOT}")
        self.check_builds()
        self.assertIn("CMAKE_BUILD_TYPE:STRING=\n", self.read("out/CMakeCache.txt"))

    @unittest.skipIf((SOURCE_DIR / ".deps/tools").exists(), "a .deb cannot depend on conda's libraries")
    def test_the_deb(self):
        self.call("cpack", "--config", f"{BUILD_DIR}/CPackConfig.cmake", "-B", self.dir)
        (deb,) = self.dir.glob("copylift_*.deb")
        self.assertRegex(self.call("dpkg-deb", "-f", deb, "Depends").stdout, "libclang1-22.*libz3")
        self.call("dpkg-deb", "-x", deb, "root")
        usr = self.dir / "root/usr"
        self.assertEqual(self.call(usr / "bin/copylift", "--include-dir").stdout, f"{usr}/share/copylift/runtime_headers\n")
        self.assertTrue((usr / "include/copylift/async.h").exists())
        self.write("k.cu", kernel())
        self.assertIn(INCLUDE, self.call(usr / "bin/copylift", "rewrite", "k.cu", "--cuda-path", "none").stdout)

        manual = self.call("groff", "-man", "-ww", "-Tascii", "-P-cbou", usr / "share/man/man1/copylift.1")
        self.assertEqual(manual.stderr, "")
        self.assertRegex(manual.stdout, r"--out-dir DIR\n +write the new files")
        for line, offered in [("rew", "rewrite"), ("rewrite --out-", "--out-dir"), ("explain no-ga", "no-gain"),
                              ("cc --target sm_9", "sm_90")]:
            script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _copylift "$1" "${@: -1}" "${@: -2:1}"; '
                      'echo "${COMPREPLY[@]}"')
            done = self.call("bash", "-c", script, "-", usr / "share/bash-completion/completions/copylift", COPYLIFT, *line.split())
            self.assertEqual(done.stdout, offered + "\n")


main()

#!/usr/bin/env python3
"""New lines follow the nearest .clang-format, and the user's other lines stay as they are."""
import re

from harness import COPYLIFT, INCLUDE, Case, kernel, launch, main

STYLES = ["BasedOnStyle: Google", "BasedOnStyle: Microsoft", "{BasedOnStyle: LLVM, ColumnLimit: 50}",
          "{BasedOnStyle: Mozilla, UseTab: Always, TabWidth: 4, IndentWidth: 4}"]
SOURCE = '#include "cuda_runtime.h"\n#include <stddef.h>\n\n' + kernel() + launch()
LAUNCH = ["--launch", "multiply", "--grid", "1", "--block", "16,16", *["--arg", "buffer:1024"] * 3, "--arg", "32"]


class Style(Case):
    def rewritten(self):
        return self.rewrite("--no-tune", "--cuda-path", "none", "src/k.cu")

    def formatted(self, text):
        return self.call("clang-format-22", "--assume-filename=src/k.cu", input=text.encode()).stdout

    def test_a_file_in_style_stays_in_style(self):
        for style in STYLES:
            with self.subTest(style):
                self.write(".clang-format", style + "\n")
                self.write("src/k.cu", self.formatted(SOURCE))
                output = self.rewritten().stdout
                self.assertIn(INCLUDE, output)
                self.assertEqual(self.formatted(output), output)
        self.write("styled.cu", output)
        self.call(COPYLIFT, "verify", "src/k.cu", "--against", "styled.cu", *LAUNCH)

    def test_a_file_out_of_style_keeps_its_other_lines_and_its_line_ends(self):
        self.write("src/k.cu", ("\ufeff" + SOURCE).replace("\n", "\r\n"))
        plain = self.rewritten().stdout
        self.write(".clang-format", "{BasedOnStyle: Google, LineEnding: LF}\n")
        styled = self.rewritten().stdout
        kept = [line for line in plain.split("\r\n") if line in self.read("src/k.cu").split("\r\n")]
        self.assertEqual([line for line in kept if line not in styled.split("\r\n")], [])
        self.assertNotEqual(styled, plain)
        self.assertEqual(re.sub(r"[\s/]", "", styled), re.sub(r"[\s/]", "", plain))
        self.assertNotRegex(styled, r"(?<!\r)\n")

    def test_the_nearest_style_decides_and_a_bad_one_is_a_warning(self):
        self.write("src/k.cu", SOURCE)
        plain = self.rewritten().stdout
        self.write(".clang-format", STYLES[0] + "\n")
        self.write("src/_clang-format", "DisableFormat: true\n")
        self.assertEqual(self.rewritten().stdout, plain)
        self.write("src/_clang-format", "NoSuchKey: 1\n")
        done = self.rewritten()
        self.assertEqual(done.stdout, plain)
        self.assertRegex(done.stderr, r"warning: .*_clang-format:1:1: .*NoSuchKey")


main()

#!/usr/bin/env python3
"""Whole legacy programs from tests/cases: each gets what its first line expects, and keeps its results.

The programs are joined into one, because compiling takes far longer than running.
"""
import re

from harness import COPYLIFT, SOURCE_DIR, Case, kernels_of, main

CASES = SOURCE_DIR / "tests/cases"
EXPECTED = {
    "async": lambda copy: copy["rung"] != "none",
    "wide": lambda copy: copy["bytes"] == 16,
    "keep": lambda copy: copy["rung"] == "none",
}


def join_cases():
    """Returns one program, and for each case its words and the range of its lines there."""
    paths = sorted(CASES.glob("*.cu"))
    includes = sorted({line for path in paths for line in re.findall(r"(?m)^#include.*", path.read_text())})
    lines, cases = list(includes), {}
    for path in paths:
        text = path.read_text()
        first = len(lines) + 1
        lines += [f"namespace {path.stem} {{", *re.sub(r"(?m)^#include.*", "", text).split("\n"), "}"]
        lines += [f"#undef {name}" for name in re.findall(r"(?m)^#define (\w+)", text)]
        cases[path.stem] = (text.split("\n")[0].split("expect:")[1].replace(",", " ").split(), range(first, len(lines)))
    calls = " | ".join(f"({name}::main() | (g_buffers.clear(), 0))" for name in cases)
    return "\n".join([*lines, f"int main() {{ return {calls}; }}\n"]), cases


class Acceptance(Case):
    def setUp(self):
        super().setUp()
        program, self.cases = join_cases()
        self.write("all.cu", program)

    def test_each_copy_gets_what_its_case_expects(self):
        report = self.report("--all", "--strict", "all.cu", "--", f"-I{CASES}")
        every_copy = [copy for kernel in kernels_of(report) for copy in kernel["copies"]]
        for name, (words, lines) in self.cases.items():
            copies = [copy for copy in every_copy if copy["line"] in lines and copy["direction"] == "load"]
            for word in set(words) & set(EXPECTED):
                with self.subTest(case=name, word=word):
                    self.assertTrue(copies and all(map(EXPECTED[word], copies)), copies)
            if "pipeline" in words:
                with self.subTest(case=name, word="pipeline"):
                    self.assertTrue(any(copy["stages"] > 1 for copy in copies), copies)
                    refused = [reason for copy in copies for reason in copy["reasons"] if "prefetched" in reason["message"]]
                    self.assertEqual(refused, [])

    def test_tiles_reach_the_tensor_rung(self):
        report = self.report("--all", "--strict", "--target", "sm_90", "all.cu", "--", f"-I{CASES}")
        every_copy = [copy for kernel in kernels_of(report) for copy in kernel["copies"]]
        for name, (words, lines) in self.cases.items():
            for word, direction in (("tma", "load"), ("tma-store", "store")):
                if word in words:
                    with self.subTest(case=name, word=word):
                        self.assertIn(("tensor", direction), [(copy["rung"], copy["direction"])
                                                              for copy in every_copy if copy["line"] in lines])

    def test_results_are_the_same(self):
        for options in (["--all"], [], ["--all", "--target", "sm_90"]):
            with self.subTest(options=options):
                done = self.call(COPYLIFT, "verify", "-q", "--show-output", *options, "all.cu", "--", f"-I{CASES}")
                self.assertIn("VERIFIED", done.stdout)
                self.assertEqual((done.stdout + done.stderr).count("PASS"), 2 * len(self.cases))


main()

#!/usr/bin/env python3
"""Whole legacy programs from tests/cases: each gets what its first line expects, and keeps its results."""
from cases import CASES, join_cases
from harness import COPYLIFT, Case, kernels_of, main

EXPECTED = {
    "async": lambda copy: copy["rung"] != "none",
    "wide": lambda copy: copy["bytes"] == 16,
    "keep": lambda copy: copy["rung"] == "none",
}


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

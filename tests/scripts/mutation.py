#!/usr/bin/env python3
"""Deletes each wait and each barrier of each rewritten example in turn. verify must pass the rewrite and fail every
mutant: one that survives shows either a blind spot in verify or synchronisation that the rewrite did not need."""
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import COPYLIFT, SOURCE_DIR, Case, main  # noqa: E402
from mutants import mutants_of  # noqa: E402


class Mutation(Case):
    def verdict(self, example, text):
        self.call(COPYLIFT, "verify", example, "--against", self.write("new.cu", text), "--report", "verdict.json", status=None)
        return json.loads(self.read("verdict.json"))

    def test_every_wait_and_barrier_is_missed(self):
        examples = sorted((SOURCE_DIR / "examples").glob("*.cu"))
        self.assertTrue(examples)
        for example in examples:
            rewritten = self.rewrite(example).stdout
            mutants = mutants_of(rewritten)
            with self.subTest(example.name):
                self.assertEqual(self.verdict(example, rewritten)["verdict"], "verified")
                self.assertTrue(any("wait" in mutant.deleted for mutant in mutants))
            for mutant in mutants:
                with self.subTest(f"{example.name} without {mutant.deleted} at line {mutant.line}"):
                    verdict = self.verdict(example, mutant.text)
                    self.assertEqual(verdict["verdict"], "failed")
                    self.assertTrue(verdict["faults"], "a result that differs by luck is not enough")


if __name__ == "__main__":
    main()

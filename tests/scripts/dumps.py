#!/usr/bin/env python3
"""Each --dump stage of one kernel against its file in tests/dumps. With REFRESH=1, the files are written again."""
import os

from harness import SOURCE_DIR, Case, main

FOLDER = SOURCE_DIR / "tests/dumps"


class Dumps(Case):
    maxDiff = None

    def test_each_stage(self):
        self.write("tile_loop.cu", (FOLDER / "tile_loop.cu").read_text())
        for stage in "ir", "facts", "matches", "plan", "sync":
            with self.subTest(stage):
                dumped = self.rewrite("-q", "--block", "128", "--cuda-path", "none", f"--dump={stage}", "tile_loop.cu").stderr
                expected = FOLDER / f"tile_loop.{stage}"
                if os.environ.get("REFRESH"):
                    expected.write_text(dumped)
                self.assertIn("sum_tiles", dumped)
                self.assertEqual(dumped, expected.read_text())


main()

#!/usr/bin/env python3
"""Sources that a release rewrote still compile with today's headers, and still give their originals' results.

Every golden runs. With COPYLIFT_ALL_TARGETS=1, those for HIP also run on gfx942 and gfx1250.
"""
import json
import os
import re

from harness import COPYLIFT, Case, main
from releases import ARCHIVES, joined, rewrites_by_target


class Released(Case):
    def copies_run(self, target, rewrites):
        originals = [path.with_name(path.name.replace(".expected", "")) for path in rewrites]
        suffix = rewrites[0].suffix
        self.call(COPYLIFT, "verify", "-q", "--target", target, "--report", "verdict.json",
                  self.write("before" + suffix, joined(originals)),
                  "--against", self.write("after" + suffix, joined(rewrites)), "--", f"-I{rewrites[0].parent}")
        return {(re.sub(r"^golden_\w+?::", "", kernel["name"]), form) for kernel in json.loads(self.read("verdict.json"))["kernels"]
                for line in kernel["copies"] for form in [*line, *line.get("bulk", ())]}

    def test_the_goldens_of_each_release(self):
        self.assertTrue(ARCHIVES)
        for archive in ARCHIVES:
            by_target = rewrites_by_target(archive, self.dir / archive.name)
            skipped = [] if os.environ.get("COPYLIFT_ALL_TARGETS") else by_target.pop("gfx942") + by_target.pop("gfx1250")
            paths = {path for paths in by_target.values() for path in paths}
            self.assertLessEqual(set(skipped), paths)
            texts = "".join(path.read_text() for path in paths - set(skipped))
            wanted = {(name, form) for name, forms in re.findall(r"// EXECUTES: (\S+) (.*)", texts) for form in forms.split()}
            ran = set().union(*(self.copies_run(target, paths) for target, paths in by_target.items()))
            self.assertTrue(wanted)
            self.assertEqual(wanted - ran, set(), "these kernels no longer make these copies")


main()

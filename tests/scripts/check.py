#!/usr/bin/env python3
"""copylift check. Each file of tests/check ends a line with `// definite KIND`, `// possible KIND` or `// note KIND`
where a finding belongs, and the report must hold exactly those."""
import json
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "lib"))
from harness import COPYLIFT, SOURCE_DIR, Case, kernels_of, main  # noqa: E402

CASES = SOURCE_DIR / "tests" / "check"


def marked(path):
    lines = enumerate(path.read_text().splitlines(), 1)
    return {(number, *mark) for number, line in lines for mark in re.findall(r"// (definite|possible|note) (\S+)", line)}


class Findings(Case):
    def test_each_file_has_its_marked_findings_and_no_others(self):
        for path in sorted(CASES.glob("*.cu")):
            with self.subTest(path.name):
                expected = marked(path)
                status = int(any(certainty == "definite" for _, certainty, _ in expected))
                done = self.call(COPYLIFT, "check", "--format", "json", path, status=status)
                kernels = kernels_of(json.loads(done.stdout))
                self.assertTrue(kernels)
                self.assertEqual([reason for kernel in kernels for reason in kernel["reasons"]], [])
                found = {(each["line"], each["certainty"], each["kind"]) for k in kernels for each in k["hazards"]}
                found |= {(each["line"], "note", each["kind"]) for k in kernels for each in k["notes"]}
                self.assertEqual(found, expected)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Sources that a release rewrote still compile with today's headers, and still give their originals' results.

tests/released holds each release's golden files, from `git archive COMMIT:tests/golden | xz`. Reading the toolkit's
headers costs more than running a golden, so those of one target are joined into one program, each in a namespace.
"""
import json
import re
import tarfile
from collections import defaultdict

from harness import COPYLIFT, SOURCE_DIR, Case, main


def joined(paths):
    includes, parts, runs = {}, [], []
    for path in paths:
        text = path.read_text()
        includes.update(dict.fromkeys(re.findall(r"(?m)^#include.*\n", text)))
        body = re.sub(r"(?m)^#include.*", "", text).replace("int main()", "int main(int, char **)")
        space = "golden_" + path.name.split(".")[0]
        # What the file calls ::name is now in its namespace.
        body = re.sub(r"(?<![\w>:])::(?=\w)", f"::{space}::", body)
        parts.append(f'namespace {space} {{ using ::min; using ::max;\n#line 1 "{path.name}"\n{body}\n}}\n' +
                     "".join(f"#undef {name}\n" for name in re.findall(r"(?m)^#define (\w+)", text)))
        runs.append(f"    if ({space}::main(count, words)) abort();\n")
    return "".join([*includes, *parts, "int main(int count, char **words)\n{\n", *runs, "}\n"])


class Released(Case):
    def verify(self, target, originals):
        suffix = originals[0].suffix
        rewrites = [path.with_suffix(".expected" + suffix) for path in originals]
        self.call(COPYLIFT, "verify", "-q", "--target", target, "--report", "verdict.json",
                  self.write("before" + suffix, joined(originals)),
                  "--against", self.write("after" + suffix, joined(rewrites)), "--", f"-I{originals[0].parent}")
        return {(re.sub(r"^golden_\w+?::", "", kernel["name"]), form) for kernel in json.loads(self.read("verdict.json"))["kernels"]
                for line in kernel["copies"] for form in [*line, *line.get("bulk", ())]}

    def test_the_goldens_of_each_release(self):
        archives = sorted((SOURCE_DIR / "tests/released").glob("*.tar.xz"))
        self.assertTrue(archives)
        for archive in archives:
            with self.subTest(archive.name), tarfile.open(archive) as files:
                files.extractall(self.dir / archive.name)
                by_target, wanted = defaultdict(list), set()
                for rewrite in sorted((self.dir / archive.name).glob("*.expected.*")):
                    text = rewrite.read_text()
                    for target in (re.findall(r"// RUN:.*--target (\S+)", text) or ["sm_80"])[0].split(","):
                        by_target[target].append(rewrite.with_name(rewrite.name.replace(".expected", "")))
                    wanted |= {(name, form) for name, forms in re.findall(r"// EXECUTES: (\S+) (.*)", text) for form in forms.split()}
                ran = set().union(*(self.verify(target, paths) for target, paths in by_target.items()))
                self.assertTrue(wanted)
                self.assertEqual(wanted - ran, set(), "these kernels no longer make these copies")


main()

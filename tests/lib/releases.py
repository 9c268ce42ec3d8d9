"""The golden files of past releases, which tests/released holds, from `git archive COMMIT:tests/golden | xz`."""
import re
import tarfile
from collections import defaultdict

from harness import SOURCE_DIR

ARCHIVES = sorted((SOURCE_DIR / "tests/released").glob("*.tar.xz"))


def rewrites_by_target(archive, directory):
    with tarfile.open(archive) as files:
        files.extractall(directory)
    found = defaultdict(list)
    for rewrite in sorted(directory.glob("*.expected.*")):
        for target in (re.findall(r"// RUN:.*--target (\S+)", rewrite.read_text()) or ["sm_80"])[0].split(","):
            found[target].append(rewrite)
    return found


def joined(paths):
    """One program that runs them all, each in a namespace: reading the toolkit's headers costs more than a golden does."""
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

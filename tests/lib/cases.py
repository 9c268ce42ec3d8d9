"""The legacy programs of tests/cases, joined into one because compiling takes far longer than running."""
import re

from harness import SOURCE_DIR

CASES = SOURCE_DIR / "tests/cases"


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

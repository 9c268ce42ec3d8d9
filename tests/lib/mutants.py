"""Mutants of rewritten source, each of which lacks one wait or one barrier."""
import re
from dataclasses import dataclass

SYNCHRONISATION = re.compile(r"copylift::wait_\w+(<[^;]*>)?\(\);|__syncthreads\(\);|\b\w+\.sync\(\);|\bcg::sync\(\w+\);")
ANY_SYNCHRONISATION = re.compile(SYNCHRONISATION.pattern + r"|__syncwarp\(\);|\b\w+\.wait_\w+\(\w*\);")


@dataclass(frozen=True)
class Mutant:
    line: int
    deleted: str
    text: str


def mutants_of(text, pattern=SYNCHRONISATION):
    return [Mutant(text.count("\n", 0, found.start()) + 1, found.group(), f"{text[:found.start()]};{text[found.end():]}")
            for found in pattern.finditer(text)]

"""Deletes barriers from race-free programs, and compares what `copylift check` says with what `copylift verify` finds."""
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from differential import run_for_report
from generator import Kernel, closed_program, edited

BARRIER = re.compile(r"\b(?:__syncthreads\(\)|__syncwarp\(\)|(?:\w+::)+sync\((?:[^();]|\(\))*\)|[\w:]+(?:\(\))?\.sync\(\));")


@dataclass
class Mutant:
    """One kernel with one barrier less, or as it was if `barrier` is None."""
    name: str
    barrier: int
    is_racy: bool  # by verify
    verdict: str  # by check: definite, possible, unchecked or clean
    has_place: bool = True
    is_fixed: bool = False


def without_barrier(text, index):
    match = list(BARRIER.finditer(text))[index]
    return text[:match.start()] + ";" + text[match.end():]


def plain_name(name):
    return re.search(r"(\w+)(<|$)", name).group(1)


def racy_kernels(directory, copylift, source, flags):
    command = [copylift, "verify", source, "--against", source, "--keep-going", "--quiet", *flags]
    faults = run_for_report(directory, command, {0, 1, 2})["faults"]
    return {plain_name(fault["kernel"]) for fault in faults if fault["code"] != "global-race"}


def verdict_of(entries):
    certainties = {hazard["certainty"] for entry in entries for hazard in entry["hazards"]}
    return min(certainties, default="unchecked" if any(entry["reasons"] for entry in entries) else "clean")


def examine(copylift, text, barrier, flags=()):
    """A Mutant for each kernel of the program."""
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        (directory / "main.cu").write_text(text)
        racy = racy_kernels(directory, copylift, "main.cu", flags)
        report = run_for_report(directory, [copylift, "check", "main.cu", "--fix", "-o", "fixed.cu", "-q", *flags], {0, 1})
        still_racy = racy and racy_kernels(directory, copylift, "fixed.cu", flags)
    entries = {}
    for entry in (entry for file in report["files"] for entry in file["kernels"]):
        entries.setdefault(plain_name(entry["name"]), []).append(entry)
    return [Mutant(name, barrier, name in racy, verdict_of(own),
                   not any(note["kind"] == "no-place-for-barrier" for entry in own for note in entry["notes"]),
                   name not in still_racy)
            for name, own in entries.items()]


def mutate_file(copylift, path):
    text, flags = path.read_text(), ["--extra-arg", f"-I{path.resolve().parent}"]
    mutants = examine(copylift, text, None, flags)
    for index in range(len(BARRIER.findall(text))):
        found = examine(copylift, without_barrier(text, index), index, flags)
        mutants += [mutant for mutant in found if mutant.is_racy] or found[:1]
    for mutant in mutants:
        mutant.name = f"{path.name}: {mutant.name}"
    return mutants


def mutate_generated(copylift, seeds):
    """Round N deletes the Nth barrier of every kernel that has one, so that one program holds many mutants."""
    kernels = [Kernel(seed) for seed in seeds]
    mutants, index = examine(copylift, edited(closed_program(kernels)), None), 0
    while kernels := [kernel for kernel in kernels if len(BARRIER.findall(kernel.device)) > index]:
        changed = [SimpleNamespace(seed=kernel.seed, host=kernel.host, device=without_barrier(kernel.device, index))
                   for kernel in kernels]
        mutants += examine(copylift, edited(closed_program(changed)), index)
        index += 1
    return mutants

"""Rewrites batches of generated kernels and verifies each rewrite against its original."""
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from generator import closed_program, make_kernel, open_program
from hipify import hipify

# Batches take these in turn. Five plans and two kinds of program give every pairing in ten batches.
PLANS = (["--all"], ["--all", "--stages", "3"], ["--all"], [], ["--all", "--stages", "1"],
         ["--all", "--layout", "auto"], ["--all", "--experimental-data-tiling"])
TIMEOUT_SECONDS = 900


@dataclass
class Outcome:
    """What became of one kernel."""
    seed: int
    features: set
    command: str  # reproduces it alone
    is_rewritten: bool = False  # the rewrite really ran async copies
    is_wide: bool = False
    is_pipelined: bool = False
    bulk_forms: set = field(default_factory=set)  # of the tensor and bulk copies that ran
    reasons: set = field(default_factory=set)
    failures: list = field(default_factory=list)


@dataclass(frozen=True)
class Batch:
    seeds: tuple
    is_open: bool  # the rewriter does not see the launches that run
    plan: int
    target: str = "sm_80"

    @classmethod
    def numbered(cls, number, seeds):
        return cls(tuple(seeds), number % 2 == 1, number % len(PLANS))

    @property
    def is_hip(self):
        return self.target.startswith("gfx")

    def command(self, seed):
        return f"scripts/fuzz --first {seed} --count 1 --plan {self.plan} --world {'open' if self.is_open else 'closed'} --target {self.target}"


class BatchFailed(Exception):
    """Something went wrong that no report lays at one kernel's door."""


def write_sources(directory, kernels, batch):
    """Returns the name of the file to rewrite. The program is main.cu or main.hip, and the rewritten one is in new/."""
    (directory / "new").mkdir(parents=True, exist_ok=True)
    suffix = ".hip" if batch.is_hip else ".cu"
    if batch.is_open:
        library, program = open_program(kernels, "kernels" + suffix)
        texts = {"kernels": library, "main": program, "new/main": program}
    else:
        texts = {"main": closed_program(kernels)}
    for name, text in texts.items():
        (directory / (name + suffix)).write_text(hipify(text) if batch.is_hip else text)
    return next(iter(texts)) + suffix


def run_for_report(directory, command, statuses):
    report = directory / f"{command[1]}.json"
    report.unlink(missing_ok=True)
    try:
        done = subprocess.run([*command, "--report", report.name], cwd=directory, capture_output=True, text=True,
                              errors="replace", timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as timeout:
        raise BatchFailed(f"{command[1]} did not end") from timeout
    (directory / f"{command[1]}.log").write_text(done.stderr + done.stdout)
    if done.returncode not in statuses or not report.exists():
        raise BatchFailed(f"{command[1]} exited with {done.returncode}: {(done.stderr + done.stdout).strip()[-1500:]}")
    return json.loads(report.read_text())


def seed_of(kernel_name):
    return int(re.match(r"kernel_(\d+)", kernel_name).group(1))


def read_rewrite(report, outcomes):
    for kernel in (kernel for file in report["files"] for kernel in file["kernels"]):
        outcome = outcomes[seed_of(kernel["name"])]
        for copy in kernel["copies"]:
            outcome.is_pipelined |= copy["rung"] != "none" and copy["stages"] > 1
            outcome.reasons.update(reason["code"] for reason in copy["reasons"])
        outcome.reasons.update(reason["code"] for reason in kernel.get("reasons", []))


def read_verdict(report, outcomes):
    for kernel in report["kernels"]:
        outcome = outcomes[seed_of(kernel["name"])]
        outcome.is_rewritten |= kernel["async_copies"] > 0
        outcome.is_wide |= any(copy.get("async_16") or copy.get("direct_16") for copy in kernel["copies"])
        outcome.bulk_forms.update(form for copy in kernel["copies"] for form in copy.get("bulk", ()))
    for fault in report["faults"]:
        outcomes[seed_of(fault["kernel"])].failures.append(f"{fault['code']} in the {fault['program']}")
    for difference in report["differences"]:
        if not difference["kernel"]:
            raise BatchFailed(difference["message"])
        outcomes[seed_of(difference["kernel"])].failures.append("different-result")
    ran = {seed_of(kernel["name"]) for kernel in report["kernels"]}
    if report["reason"] or report["exit_status"] != 0 or ran != set(outcomes):
        raise BatchFailed(report["reason"] or "the program did not run to its end")


def run_in(directory, copylift, batch):
    kernels = [make_kernel(seed) for seed in batch.seeds]
    outcomes = {kernel.seed: Outcome(kernel.seed, kernel.features, batch.command(kernel.seed)) for kernel in kernels}
    source = write_sources(directory, kernels, batch)
    program = Path(source).with_stem("main")
    # --strict makes a pass that crashes, or output that does not parse, an error instead of a kernel left alone.
    rewrite = [copylift, "rewrite", source, "-o", f"new/{source}", "--strict", "-j", "1", "--target", batch.target, *PLANS[batch.plan]]
    read_rewrite(run_for_report(directory, rewrite, {0}), outcomes)
    verify = [copylift, "verify", program, "--against", f"new/{program}", "--keep-going", "--quiet", "--timeout", "30",
              "--target", batch.target]
    read_verdict(run_for_report(directory, verify, {0, 1}), outcomes)
    return list(outcomes.values())


def run_batch(copylift, batch, keep=None):
    """One Outcome for each kernel. A batch that fails as a whole is halved until the kernels to blame are found."""
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return run_in(Path(keep or scratch), copylift, batch)
    except BatchFailed as failure:
        if len(batch.seeds) == 1:
            seed = batch.seeds[0]
            return [Outcome(seed, make_kernel(seed).features, batch.command(seed), failures=[str(failure)])]
        half = len(batch.seeds) // 2
        outcomes = [outcome for seeds in (batch.seeds[:half], batch.seeds[half:])
                    for outcome in run_batch(copylift, Batch(seeds, batch.is_open, batch.plan, batch.target), keep)]
        if not any(outcome.failures for outcome in outcomes):
            outcomes[0].failures.append(f"only together with the other kernels up to {batch.seeds[-1]}: {failure}")
        return outcomes

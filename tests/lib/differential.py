"""Rewrites batches of generated kernels and verifies each rewrite against its original."""
import json
import re
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

from generator import AFFECTS_WHOLE_FILE, closed_program, edited, edited_lines, make_kernel, open_program
from hipify import hipify

PLANS = ([], ["--all"], ["--all", "--stages", "3"], ["--all", "--stages", "1"], ["--all", "--layout", "auto"],
         ["--all", "--experimental-data-tiling"])
# Batches take these in turn. The lengths have no common factor, so every pairing comes up.
USUAL_PLANS = (0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 5)
USUAL_WORLDS = ("closed", "open", "closed", "closed")
TIMEOUT_SECONDS = 900


@dataclass
class Outcome:
    """What became of one kernel."""
    seed: int
    features: set
    command: str  # reproduces it alone
    is_rewritten: bool = False  # the rewrite really ran async copies, or prefetches to registers
    is_async: bool = False
    objection: str = ""  # of copylift's second parse to the first rewrite, which was then replaced by a simpler one or none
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


def make_edits(directory, source):
    """Makes the maintainer's later edits, in the original and in the rewrite."""
    paths = [directory / source, directory / "new" / source]
    texts = [path.read_text() for path in paths]
    if lost := edited_lines(texts[0]) ^ edited_lines(texts[1]):
        raise BatchFailed(f"the rewrite changed a line that was to be edited: {min(lost)}")
    (directory / f"unedited_{source}").write_text(texts[0])
    for path, text in zip(paths, texts):
        path.write_text(edited(text))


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
        output = (done.stderr + done.stdout).strip()
        errors = "\n".join(line for line in output.splitlines() if "error: " in line)
        raise BatchFailed(f"{command[1]} exited with {done.returncode}: {errors[:1500] or output[-1500:]}")
    return json.loads(report.read_text())


def seed_of(kernel_name):
    return int(re.search(r"kernel_(\d+)", kernel_name).group(1))


def read_rewrite(report, outcomes):
    for kernel in (kernel for file in report["files"] for kernel in file["kernels"]):
        outcome = outcomes[seed_of(kernel["name"])]
        for copy in kernel["copies"]:
            outcome.is_rewritten |= copy["rung"] == "register"
            outcome.is_pipelined |= copy["rung"] != "none" and copy["stages"] > 1
            outcome.reasons.update(reason["code"] for reason in copy["reasons"])
        outcome.reasons.update(reason["code"] for reason in kernel.get("reasons", []))


def read_verdict(report, outcomes):
    """Returns the kernels that did not run because the one before them failed, which a refused launch or a crash causes."""
    for kernel in report["kernels"]:
        outcome = outcomes[seed_of(kernel["name"])]
        outcome.is_async |= kernel["async_copies"] > 0
        outcome.is_rewritten |= outcome.is_async
        outcome.is_wide |= any(copy.get("async_16") or copy.get("direct_16") for copy in kernel["copies"])
        outcome.bulk_forms.update(form for copy in kernel["copies"] for form in copy.get("bulk", ()))
    for fault in report["faults"]:
        outcomes[seed_of(fault["kernel"])].failures.append(f"{fault['code']} in the {fault['program']}")
    for difference in report["differences"]:
        if not difference["kernel"]:
            raise BatchFailed(difference["message"])
        outcomes[seed_of(difference["kernel"])].failures.append("launch refused" if "refuse" in difference["message"] else "different-result")
    if refused := [note for note in report["notes"] if "would refuse" in note or "races on global" in note]:
        raise BatchFailed(refused[0])
    ran = {seed_of(kernel["name"]) for kernel in report["kernels"]}
    unfinished = [seed for seed in outcomes if seed not in ran and not outcomes[seed].failures]
    blamed = [seed for seed in outcomes if outcomes[seed].failures]
    if blamed and not report["reason"] and all(seed > blamed[-1] for seed in unfinished):
        return unfinished
    if report["reason"] or report["exit_status"] != 0 or ran != set(outcomes):
        raise BatchFailed(report["reason"] or "the program did not run to its end")
    return []


def run_in(directory, copylift, batch):
    kernels = [make_kernel(seed) for seed in batch.seeds]
    apart = [kernel.seed for kernel in kernels if AFFECTS_WHOLE_FILE in kernel.features]
    if len(apart) == len(kernels):
        apart = []
    kernels = [kernel for kernel in kernels if kernel.seed not in apart]
    outcomes = {kernel.seed: Outcome(kernel.seed, kernel.features, batch.command(kernel.seed)) for kernel in kernels}
    source = write_sources(directory, kernels, batch)
    program = Path(source).with_stem("main")
    # --strict makes a pass that crashes, or output that does not parse, an error instead of a kernel left alone.
    rewrite = [copylift, "rewrite", source, "-o", f"new/{source}", "--strict", "-j", "1", "--target", batch.target, *PLANS[batch.plan]]
    try:
        report = run_for_report(directory, rewrite, {0})
    except BatchFailed as failure:
        if len(kernels) > 1 or "without --strict" not in str(failure) or "crashed" in str(failure):
            raise
        outcomes[kernels[0].seed].objection = str(failure)
        report = run_for_report(directory, [word for word in rewrite if word != "--strict"], {0})
    read_rewrite(report, outcomes)
    make_edits(directory, source)
    verify = [copylift, "verify", program, "--against", f"new/{program}", "--keep-going", "--quiet", "--timeout", "30",
              "--target", batch.target]
    unfinished = read_verdict(run_for_report(directory, verify, {0, 1}), outcomes)
    rest = [outcome for seeds in (apart, unfinished) if seeds for outcome in run_batch(copylift, replace(batch, seeds=tuple(seeds)))]
    return [outcome for seed, outcome in outcomes.items() if seed not in unfinished] + rest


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
                    for outcome in run_batch(copylift, replace(batch, seeds=seeds), keep)]
        if not any(outcome.failures or outcome.objection for outcome in outcomes):
            outcomes[0].failures.append(f"only together with the other kernels up to {batch.seeds[-1]}: {failure}")
        return outcomes

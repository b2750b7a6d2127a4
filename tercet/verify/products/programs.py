"""How a program is started, and what a plain run of it shows."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from tercet.sandbox import Outcome
from tercet.verify.checks import Check, Kind, check, doubt, last_line
from tercet.verify.harness import Harness, Run

Form = Literal["command", "server", "window", "terminal", "page"]

GUESSED_INPUT = "".join(f"{number}\n" for number in (*range(2, 12), 1, 0)) + "n\nq\nquit\nexit\n"
ENTRY_NAMES = ("main", "__main__", "app", "cli", "index", "run", "server", "game")
CRASH = re.compile(r"^\s*Traceback \(most recent|^\s+at .+:\d+|^panic: |panicked at ", re.M)
DEFECT = re.compile(
    r"^(Name|Type|Attribute|Import|ModuleNotFound|UnboundLocal|Recursion|Reference|Syntax)Error\b", re.M
)
_ARGUMENTS = re.compile(r"\bargv\b|^\s*(import|from) (argparse|click|typer|optparse|fire)\b|\bparseArgs\b", re.M)
_INPUT = re.compile(r"\binput\(|\bstdin\b|\bgetpass\(|\bfileinput\b|readFileSync\(0|\bcmdloop\(")
_BAD_INPUT = re.compile(r"(EOF|Value|Index|Key|FileNotFound|ZeroDivision|[\w.]*(JSONDecode|Statistics))Error|StopIter")


@dataclass(frozen=True)
class Program:
    command: tuple[str, ...]
    entry: str
    form: Form
    text: str  # its source, in which routes, keys and prompts are looked up

    @property
    def takes_arguments(self) -> bool:
        return bool(_ARGUMENTS.search(self.text))

    @property
    def reads_input(self) -> bool:
        return bool(_INPUT.search(self.text))

    @property
    def takes_input(self) -> bool:
        return self.form == "command" and (self.takes_arguments or self.reads_input)

    @property
    def label(self) -> str:
        return f"run {shlex.join(self.command)}"


def likeliest(entries: Sequence[str]) -> str | None:
    def place(name: str) -> tuple[int, int]:
        stem = PurePosixPath(name).stem
        return ENTRY_NAMES.index(stem) if stem in ENTRY_NAMES else len(ENTRY_NAMES), name.count("/")

    return min(entries, key=place, default=None)


def run_command(harness: Harness, program: Program) -> list[Check]:
    """A run with guessed input, and one with the tester's sample."""
    with harness.copy() as copy:
        run = copy.run(program.command, GUESSED_INPUT if program.reads_input else "")
        is_idle = not harness.job.is_change and not run.outcome.output and not copy.has_changed()
    bare = assess(harness, program, run)
    if is_idle and bare["status"] == "passed":
        bare = check(program.label, "run", "skipped", "the program ends without printing or writing anything")
    sample = harness.job.sample
    if bare["status"] == "failed" or not sample or not program.takes_input:
        return [bare]
    command = [*program.command, *sample["arguments"]]
    run = harness.run(command, sample["input"])
    name, outcome = f"run {shlex.join(command)}", run.outcome
    if last_line(outcome.stderr).startswith("EOFError"):
        result = check(
            name, "test", True, "it took all of the sample input, and asked for more", harness.shows_it_runs(run)
        )
    elif outcome.code and (not CRASH.search(outcome.stderr) or re.search("FileNotFoundError|ENOENT", outcome.stderr)):
        result = check(name, "test", "skipped", f"the program refused the tester's sample: {outcome.output[-200:]}")
    else:
        result = _ending(harness, name, "test", run)
    if result["status"] == "passed":
        harness.command = shlex.join(command)
    return [bare, result]


def assess(harness: Harness, program: Program, run: Run) -> Check:
    """What a run shows that had no arguments, and only guesses for input."""
    lacking = _lacking(program, run.outcome)
    if lacking:
        detail = f"the program needs {lacking}, and nothing valid is known. Add an example or --check"
        return check(program.label, "run", "skipped", detail)
    return _ending(harness, program.label, "run", run)


def _lacking(program: Program, outcome: Outcome) -> str | None:
    # In JavaScript a missing argument is undefined, and using it raises a TypeError.
    undefined = program.takes_arguments and re.search(r"^TypeError.*undefined", outcome.stderr, re.M)
    if undefined:
        return "arguments"
    if DEFECT.search(outcome.stderr):
        return None
    crashed = CRASH.search(outcome.stderr)
    refused = outcome.code and (not crashed or "argv" in outcome.stderr)
    if program.takes_arguments and (refused or re.search(r"\busage\b", outcome.output, re.I)):
        return "arguments"
    if program.reads_input and outcome.code != 0 and (not crashed or blames_input(outcome.stderr)):
        return "input"
    return None


def blames_input(error: str) -> bool:
    return bool(_BAD_INPUT.match(last_line(error)))


def _ending(harness: Harness, name: str, kind: Kind, run: Run) -> Check:
    outcome = run.outcome
    crashed = CRASH.search(outcome.stderr)
    if outcome.code == 0 and not crashed:
        return check(name, kind, True, "exit status 0", harness.shows_it_runs(run))
    if outcome.limit == "time" and not crashed:
        is_meant = harness.job.judge("keeps_running", "")
        if is_meant and outcome.output:
            detail = f"it is meant to keep running, and did so for {harness.seconds:g} seconds without an error"
            return check(name, kind, True, detail, harness.shows_it_runs(run))
        if is_meant:
            return check(name, kind, "skipped", "it keeps running and shows nothing, which a hang would also do")
        if is_meant is None and outcome.output:
            return doubt(name, "the program keeps running, and no model could tell whether it is meant to")
    return failure(harness, name, outcome, kind)


def failure(harness: Harness, name: str, outcome: Outcome, kind: Kind = "run") -> Check:
    """A run that went wrong. What the sandbox or a missing package caused is not the program's failure."""
    cause = harness.barrier(outcome.output)
    if cause:
        return check(name, kind, "skipped", cause)
    if outcome.limit:
        return check(name, kind, False, f"{outcome.output[-500:]}\nthe program was {outcome.ending}".strip())
    return check(name, kind, False, f"{outcome.ending}\n{error_text(outcome.output)}".strip())


def error_text(output: str) -> str:
    """The end of some output, with the error last: Node prints its own frames and its version after it."""
    kept = re.sub(r"^(\s+at .*node:.*|Node\.js v.*)\n?", "", output, flags=re.M).rstrip()[-1500:]
    errors = re.findall(r"^\w*Error\b.*(?=\n(?:.*\n)*?\s+at )", output[-5000:], re.M)
    return f"{kept}\n{errors[-1]}" if errors and not kept.endswith(errors[-1]) else kept

"""What the pipeline asks of a language. This base stands for any language that has no file of its own."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from tercet.project.snapshot import Snapshot
from tercet.verify.bench import Bench, Copy, Environment, Run
from tercet.verify.checks import Check, check
from tercet.verify.job import Job, Setup, is_test
from tercet.verify.programs import Program, error_text, failure
from tercet.verify.verdict import CANNOT_RUN

State = Literal["passed", "failed", "skipped", "flaky"]
SUITE_SHARE = 45  # times the limit for one run: how long a project's own tests may take
LEAST_SHARE = 6  # the same for a new program's tests, and the least that any suite gets
SLOWDOWN = 10  # a suite that passed, and now takes this many times as long, has hung


@dataclass(frozen=True)
class Result:
    state: State
    file: str = ""
    detail: str = ""
    is_error: bool = False  # it could not be loaded or set up
    is_doctest: bool = False
    timed_out: bool = False


@dataclass(frozen=True)
class Results:
    tests: dict[str, Result]
    command: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)
    unfinished: str = ""  # why not all of them ran, if that is no test's fault
    seconds: float = 0

    @cached_property
    def passed(self) -> set[str]:
        return {name for name, result in self.tests.items() if result.state == "passed"}

    @cached_property
    def failed(self) -> set[str]:
        return {name for name, result in self.tests.items() if result.state == "failed"}


def suite_seconds(copy: Copy) -> float:
    bench = copy.bench
    least, most = bench.seconds * LEAST_SHARE, bench.seconds * SUITE_SHARE
    if not bench.job.is_change:
        return least
    return min(most, least + SLOWDOWN * bench.suite_took) if bench.suite_took else most


def from_command(command: str, run: Run, tests: dict[str, Result]) -> Results:
    """The tests read from a command's output. Where they do not explain its exit status, the command is a test."""
    outcome = run.outcome
    if outcome.code == 0:
        tests = {name: each for name, each in tests.items() if each.state != "failed"}
    elif not any(each.state == "failed" for each in tests.values()):
        detail = f"{outcome.ending}\n{error_text(outcome.output)}"
        tests[command] = Result("failed", detail=detail, timed_out=outcome.limit == "time")
    return Results(tests, command, run.events)


class Language:
    name = ""
    suffixes: tuple[str, ...] = ()
    is_watched = False  # whether every line that its tests run is seen

    def owns(self, job: Job) -> bool:
        return bool(job.sources(*self.suffixes))

    def read(self, job: Job, setup: Setup) -> list[Check]:
        """What the text of its changed files shows, with nothing run."""
        return []

    def environment(self, job: Job, setup: Setup) -> Environment:
        return Environment()

    def prepare(self, bench: Bench) -> list[Check]:
        """Whether its tools and packages are there. A check named CANNOT_RUN ends the checking."""
        return [cannot_run("Tercet cannot run this language by itself: give a --check")]

    def preparation(self, job: Job) -> list[str]:
        """The commands that a user runs before starting the program."""
        return []

    def program(self, job: Job) -> Program | None:
        return None

    def pages(self, job: Job) -> list[str]:
        return []

    def load(self, bench: Bench) -> list[Check]:
        """Load a project that has no entry point."""
        return []

    def definers(self, job: Job, names: Collection[str]) -> dict[str, str]:
        """The module that defines each of these names, for those that the project has."""
        return {}

    def call_examples(self, bench: Bench, program: Program | None) -> list[Check]:
        return []

    def evaluate(self, bench: Bench, calls: Sequence[str]) -> list[str | None]:
        """Each call's value as text, or None for an error."""
        return []

    def has_tests(self, project: Snapshot) -> bool:
        return False

    def is_test_file(self, job: Job, name: str) -> bool:
        return is_test(name) and name.endswith(self.suffixes)

    def run_tests(self, copy: Copy, only: Sequence[str]) -> Results:
        """The project's tests, or at least the files or tests in `only`."""
        return Results({})

    def run_testers(self, copy: Copy, name: str) -> Results:
        return self.run_tests(copy, [name])

    def test_file(self, job: Job, program: Program | None) -> str:
        """A name for the tester's file, or "" if there is to be no tester."""
        return ""

    def drives(self, job: Job, text: str) -> bool:
        """Whether a test file uses a new product as its user would."""
        return True

    def with_original_tests(self, name: str, old: str | None, new: str | None) -> str | None:
        """A changed file that is no test, with whatever it says about tests as it was."""
        return new


def compiled(bench: Bench, command: list[str]) -> list[Check]:
    """A new project's build. That of a change is part of its tests."""
    if bench.job.is_change:
        return []
    outcome = bench.run(command, seconds=bench.seconds * 9, heavy=True).outcome
    return [check("build", "run", True) if outcome.code == 0 else failure(bench, "build", outcome)]


def cannot_run(why: str) -> Check:
    return check(CANNOT_RUN, "run", "skipped", why)


def nothing_starts(bench: Bench, usual_entry: str) -> list[Check]:
    if bench.job.is_library or bench.job.is_change:
        return []
    return [
        check("start", "run", False, f"nothing starts the program: {usual_entry} is missing, or only defines things")
    ]

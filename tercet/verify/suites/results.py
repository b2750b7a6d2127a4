"""A command that runs tests, and its results, test by test."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from tercet.sandbox import Outcome
from tercet.verify.harness import Copy, Run
from tercet.verify.products.programs import error_text

State = Literal["passed", "failed", "skipped", "flaky"]
SUITE_SHARE = 45  # times the limit for one run: how long a project's own tests may take
LEAST_SHARE = 6  # the same for a new program's tests, and the least that any suite gets
SLOWDOWN = 10  # a suite that passed, and now takes this many times as long, has hung
CHECK_SECONDS = 600
MAX_LISTED = 20  # tests of each status, so that a report stays small
_FACTS = ("is_error", "is_doctest", "is_subtest", "timed_out")


@dataclass(frozen=True)
class Runner:
    """One command of a suite.

    A `user` runner is a --check. A `main` one is the project's own, and a `hook` runs before or after that. A `spare`
    one is used only for test files that the runners before it did not load.
    """

    command: str
    role: Literal["user", "main", "hook", "spare"] = "main"
    files: tuple[str, ...] = ()  # those that a spare runner is wanted for


@dataclass(frozen=True)
class Result:
    state: State
    file: str = ""
    detail: str = ""
    is_error: bool = False  # it could not be loaded or set up
    is_command: bool = False  # no single test, but a command whose exit status no test explains
    is_doctest: bool = False
    is_subtest: bool = False  # such a part of a test is reported only when it fails
    timed_out: bool = False


@dataclass(frozen=True)
class Results:
    tests: dict[str, Result]
    command: str = ""
    events: list[dict[str, Any]] = field(default_factory=list)
    outcome: Outcome | None = None
    seconds: float = 0

    @cached_property
    def passed(self) -> set[str]:
        return {name for name, result in self.tests.items() if result.state == "passed"}

    @cached_property
    def failed(self) -> set[str]:
        return {name for name, result in self.tests.items() if result.state == "failed"}

    @cached_property
    def loaded(self) -> set[str]:
        """The files from which a test ran. "" stands for those that a runner does not name."""
        return {each.file for each in self.tests.values() if not each.is_error and not each.is_command}


def family(name: str) -> str:
    """A test's name without its parameters."""
    return name.partition("[")[0]


def suite_seconds(copy: Copy) -> float:
    harness = copy.harness
    least, most = harness.seconds * LEAST_SHARE, harness.seconds * SUITE_SHARE
    if not harness.job.is_change:
        return least
    return min(most, least + SLOWDOWN * harness.suite_took) if harness.suite_took else most


def reported(run: Run) -> dict[str, Result]:
    """The tests that the drivers heard of. A test file that ran as a plain script is one test."""
    tests: dict[str, Result] = {}
    for event in run.events:
        if event.get("is_subtest") and "TookTooLong: " in event["detail"]:  # the time is the whole test's
            tests[family(event["test"])] = Result("failed", event["file"], event["detail"], timed_out=True)
        elif "test" in event and event["state"] != "parts":
            facts = {key: event[key] for key in _FACTS if key in event}
            add(tests, event["test"], Result(event["state"], event["file"], event.get("detail", ""), **facts))
    if run.outcome.code == 0:
        files = {each.file for each in tests.values()}
        tests |= {name: Result("passed", name) for name in run.told("script") if name not in files}
    return tests


def add(tests: dict[str, Result], name: str, result: Result) -> None:
    """Tests may share a title, and an old failure must not hide a new one. So the later ones are numbered."""
    free, number = name, 1
    while free in tests:
        number += 1
        free = f"{name}[{number}]"
    tests[free] = result


def from_command(command: str, run: Run, tests: Mapping[str, Result]) -> Results:
    """Where the tests do not explain the command's exit status, the command is a test."""
    outcome, found = run.outcome, dict(tests)
    was_ended = outcome.code is None or outcome.code < 0
    if outcome.code == 0:
        found = found or {command: Result("passed", is_command=True)}
    elif was_ended or not any(each.state == "failed" for each in found.values()):
        detail = f"{outcome.ending}\n{error_text(outcome.output)}"
        found[command] = Result("failed", detail=detail, is_command=True, timed_out=outcome.limit == "time")
    return Results(found, command, run.events, outcome)


def merged(parts: Sequence[Results]) -> Results:
    """Of two results for one test the first counts, unless its runner could not run it."""
    tests: dict[str, Result] = {}
    for part in parts:
        for name, result in part.tests.items():
            if name not in tests or (_is_void(tests[name]) and not _is_void(result)):
                tests[name] = result
    loaded = {each.file for each in tests.values() if not each.is_error}
    tests = {name: each for name, each in tests.items() if not (each.is_error and name == each.file and name in loaded)}
    commands = [part.command for part in parts if part.loaded] or [part.command for part in parts]
    return Results(tests, "; ".join(commands), [event for part in parts for event in part.events])


def _is_void(result: Result) -> bool:
    return result.is_error or result.state == "skipped"


def aligned(results: Results, baseline: Results, edited: Iterable[str] = ()) -> Results:
    """`results` under the baseline's names, where a name holds something that varies, such as the time."""
    edited = set(edited)  # there a test that differs by a digit is another test

    def unmatched(ours: Results, theirs: Results) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for name, each in ours.tests.items():
            if name not in theirs.tests and not (each.is_subtest or each.is_command):
                groups[family(name) if each.file in edited else re.sub(r"\d+", "", family(name))].append(name)
        return groups

    gone = unmatched(baseline, results)
    names: dict[str, str] = {}
    for key, new in unmatched(results, baseline).items():
        if len(new) == len(gone[key]):
            names |= zip(new, gone[key], strict=True)
    return replace(results, tests={names.get(name, name): each for name, each in results.tests.items()})

"""One check, and the report that holds a version's checks. Both are plain JSON."""

import re
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Kind = Literal["static", "run", "binding", "test"]  # binding: the user's examples and commands
Origin = Literal["user", "project", "model", "tercet"]
Status = Literal["passed", "failed", "skipped", "disputed", "preexisting", "flaky"]
Verdict = Literal["verified", "failed", "unverified"]

_USUAL_ORIGIN: dict[Kind, Origin] = {"static": "tercet", "run": "tercet", "binding": "user", "test": "model"}


class Check(TypedDict):
    name: str
    kind: Kind
    origin: Origin
    status: Status
    detail: str
    shows_it_runs: bool
    before: NotRequired[Status]  # of a test, on the original code
    is_doubt: NotRequired[bool]  # it was skipped, and nothing can be verified without it


class Report(TypedDict):
    verdict: Verdict
    reason: str
    command: str  # how the program was started
    checks: list[Check]
    strength: str  # what was checked, and who wrote it
    unchecked: list[str]  # the task's requirements that no check mentions
    changed_tests: list[str]
    screenshots: dict[str, str]  # PNG files, in Base64
    is_partial: NotRequired[bool]  # of the project's tests, only those near the change were run
    answers: NotRequired[dict[str, bool | None]]  # to the questions about the task that a model was asked


def check(
    name: str,
    kind: Kind,
    status: bool | Status,
    detail: str = "",
    shows_it_runs: bool = False,
    origin: Origin | None = None,
) -> Check:
    if isinstance(status, bool):
        status = "passed" if status else "failed"
    return Check(
        name=name,
        kind=kind,
        origin=origin or _USUAL_ORIGIN[kind],
        status=status,
        detail=detail,
        shows_it_runs=shows_it_runs,
    )


def doubt(name: str, why: str) -> Check:
    """Something that had to be checked and could not be. The verdict is then `unverified`, whatever else passed."""
    return {**check(name, "run", "skipped", why), "is_doubt": True}


def having(checks: list[Check], status: Status) -> list[Check]:
    return [each for each in checks if each["status"] == status]


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()[:300]


def error_line(detail: str) -> str:
    """The line of a test's failure that says what went wrong. pytest marks it, and other runners end with it."""
    marked = re.search(r"^E +(\S.*)", detail, re.M)
    return marked[1][:300] if marked else last_line(detail)

"""From checks to a verdict. Pure rules, apart from how the checks are run."""

import re
from typing import Literal, TypedDict

Kind = Literal["static", "run", "binding", "test"]  # binding: from the user. test: from a model or the project


class Check(TypedDict):
    name: str
    kind: Kind
    status: str  # passed, failed, skipped or disputed
    detail: str
    shows_it_runs: bool


class Report(TypedDict):
    verdict: str
    reason: str
    command: str  # how the program was started
    checks: list[Check]


def check(name: str, kind: Kind, status: bool | str, detail: str = "", shows_it_runs: bool = False) -> Check:
    if isinstance(status, bool):
        status = "passed" if status else "failed"
    return {"name": name, "kind": kind, "status": status, "detail": detail, "shows_it_runs": shows_it_runs}


def judge(checks: list[Check], command: str = "", objection: bool = False) -> Report:
    """`objection`: the programmer holds that the failing tests are wrong."""
    binding = [each["status"] for each in checks if each["kind"] == "binding"]
    outweighed = set(binding) == {"passed"}
    if outweighed or objection:
        checks = [
            each | {"status": "disputed"} if each["kind"] == "test" and each["status"] == "failed" else each
            for each in checks
        ]
    failed, disputed, skipped = (having(checks, status) for status in ("failed", "disputed", "skipped"))
    ran = any(each["shows_it_runs"] for each in having(checks, "passed"))
    if failed:
        verdict, reason = "failed", f"{failed[0]['name']}: {_last_line(failed[0]['detail'])}"
    elif disputed and not outweighed:
        verdict, reason = "unverified", "the programmer disputes a failing test, and no example or --check settles it"
    elif not ran or "skipped" in binding:
        verdict, reason = "unverified", skipped[0]["detail"] if skipped else "nothing exercised the code"
    else:
        verdict, reason = "verified", f"the program ran, and {len(having(checks, 'passed'))} checks passed"
        if disputed:
            reason += f"; {len(disputed)} failing tests are disputed, because the user's own checks outweigh them"
    return {"verdict": verdict, "reason": reason, "command": command, "checks": checks}


def having(checks: list[Check], status: str) -> list[Check]:
    return [each for each in checks if each["status"] == status]


def rank(report: Report) -> tuple[int, ...]:
    """Orders versions of a project. The user's checks come before everything else."""
    passed = [each["kind"] for each in having(report["checks"], "passed")]
    failed = [each["kind"] for each in having(report["checks"], "failed")]
    standing = ("failed", "unverified", "verified").index(report["verdict"])
    return (
        passed.count("binding"),
        standing,
        "static" not in failed,
        "run" not in failed,
        passed.count("test"),
        len(passed),
    )


def failures(report: Report) -> str:
    """What the programmer is told."""
    wrong = having(report["checks"], "failed") or having(report["checks"], "disputed")
    return "\n".join(f"- {each['name']}: {each['detail']}" for each in wrong[:8])


def signature(report: Report) -> list[str]:
    """The same for two versions that fail in the same way, whatever the line numbers and wrong values."""
    return [
        each["name"] + ("" if each["kind"] in ("binding", "test") else re.sub(r"\d+", "", _last_line(each["detail"])))
        for each in having(report["checks"], "failed")
    ]


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()[:300]

"""From checks to a verdict. Pure rules, apart from how the checks are run."""

import re

from tercet.errors import counted
from tercet.verify.checks import Check, Origin, Report, Verdict, having, last_line

CANNOT_RUN = "run"  # the name of the check which says that nothing could be started
COVERAGE = "coverage"  # and of the one that names the changed places which nothing reached
STILL_FAILING = "still failing"  # and of the doubt that an old failure leaves, which the task may be about
UNPROVEN = "evidence"  # and of the doubt that is left when nothing tells the change from the original
_TEST_ERROR = re.compile(
    r"^(?:E +|\s*error: (?:\|-)?\s*|\s*(?=\w*Error(?: \[\w+\])?:|expected: (?!\|-)))(.+(?:\n\s*actual: .+)?)", re.M
)
_AUTHORS: dict[Origin, str] = {"user": "you", "project": "the project", "model": "a model", "tercet": "Tercet"}


def judge(checks: list[Check], command: str = "", objection: bool = False) -> Report:
    """`objection`: the programmer holds that the model's failing tests are wrong."""
    binding = {each["status"] for each in checks if each["kind"] == "binding"}
    outweighed = binding == {"passed"}
    if outweighed or objection:
        checks = [{**each, "status": "disputed"} if _can_be_disputed(each) else each for each in checks]
    verdict, reason = _decide(checks, outweighed)
    return Report(
        verdict=verdict,
        reason=reason,
        command=command,
        checks=checks,
        strength=strength(checks),
        unchecked=[],
        changed_tests=[],
        screenshots={},
    )


def _can_be_disputed(each: Check) -> bool:
    return each["origin"] == "model" and each["status"] == "failed"


def _decide(checks: list[Check], outweighed: bool) -> tuple[Verdict, str]:
    failed = having(checks, "failed")
    if failed:
        return "failed", f"{failed[0]['name']}: {_gist(failed[0])}"
    disputed = having(checks, "disputed")
    if disputed and not outweighed:
        return "unverified", "the programmer disputes a failing test, and no example or --check settles it"
    skipped = having(checks, "skipped")
    needed = [each for each in skipped if each["origin"] == "user" or each.get("is_doubt")]
    if needed:
        return "unverified", needed[0]["detail"]
    passed = having(checks, "passed")
    if not any(each["shows_it_runs"] for each in passed):
        causes = dict.fromkeys(each["detail"] for each in skipped if each["detail"])
        return "unverified", "; ".join(list(causes)[:2]) or "nothing exercised the code"
    reason = f"the code ran, and {counted(len(passed), 'check')} passed"
    if turned := [each for each in passed if each.get("before") == "failed"]:
        reason += f"; {counted(len(turned), 'test')} failed before the change"
    if disputed:
        reason += f"; your own checks outweigh {counted(len(disputed), 'failing test')} of a model's"
    if having(checks, "preexisting"):
        reason += "; what failed before the change is listed, and does not count"
    not_run = [each["detail"] for each in skipped if (each["kind"], each["origin"]) == ("test", "tercet")]
    missed = [each["detail"] for each in skipped if each["name"] == COVERAGE]
    return "verified", "; ".join([reason, *not_run[:1], *missed])


def _gist(failure: Check) -> str:
    """A test runner names the error first, and then explains it. Everything else ends with it."""
    detail = failure["detail"]
    error = _TEST_ERROR.search(detail) if failure["kind"] == "test" else None
    gist = " ".join(error[1].split())[:300] if error else last_line(detail)
    note = re.match(r"The original of .* decides.*", detail)
    return f"{gist}. {note[0]}" if note else gist


def strength(checks: list[Check]) -> str:
    """Who wrote the checks that passed. Tercet's own show that a program runs, and not that it is right."""
    passed = [each["origin"] for each in having(checks, "passed")]
    shares = [f"{passed.count(origin)} by {author}" for origin, author in _AUTHORS.items() if origin in passed]
    if not shares:
        return "No check passed."
    sentence = f"Checks that passed, by who wrote them: {', '.join(shares)}."
    if "user" in passed or "project" in passed:
        return sentence
    if "model" in passed:
        return f"{sentence} Only a model's tests looked at the results, and they can share the code's mistakes."
    return f"{sentence} Nothing checked that the results are right."


def rank(report: Report) -> tuple[int, ...]:
    """Orders versions of a project. The user's checks come before everything else."""
    checks = report["checks"]
    passed = [each["kind"] for each in having(checks, "passed")]
    failed = [each["kind"] for each in having(checks, "failed")]
    broken = [each for each in having(checks, "failed") if each["origin"] == "project"]
    return (
        passed.count("binding"),
        ("failed", "unverified", "verified").index(report["verdict"]),
        "static" not in failed,
        "run" not in failed,
        -len(broken),
        passed.count("test"),
        len(passed),
    )


def wants_tests(report: Report) -> bool:
    """Whether a tester's tests could make it `verified`: nothing may have failed, and the code can be run."""
    started = any(each["kind"] != "static" for each in report["checks"])
    return not may_have_failed(report) and started and not is_blocked(report["checks"])


def is_blocked(checks: list[Check]) -> bool:
    """Whether the code cannot be started at all, for want of a tool or a package."""
    return any(each["name"] == CANNOT_RUN for each in checks)


def is_settled(report: Report) -> bool:
    """Whether it is verified, in all its parts, by checks that no model wrote and that look at results."""
    passed = having(report["checks"], "passed")
    trusted = any(
        each["origin"] == "user" or (each["origin"] == "project" and each["shows_it_runs"]) for each in passed
    )
    is_partial = any(each["name"] == COVERAGE for each in report["checks"])
    return report["verdict"] == "verified" and trusted and not is_partial


def may_have_failed(report: Report) -> bool:
    """Whether it failed, or a test still fails that the task may be about."""
    return report["verdict"] == "failed" or any(each["name"] == STILL_FAILING for each in report["checks"])


def undecided(report: Report) -> list[Check]:
    """What does not fail the change, and the programmer could yet settle."""
    return [
        each for each in report["checks"] if each["status"] == "disputed" or each["name"] in (STILL_FAILING, UNPROVEN)
    ]


def lacking(report: Report) -> list[Check]:
    """What is undecided, and what no check reached if the verdict suffers from it."""
    is_unverified = report["verdict"] == "unverified"
    return undecided(report) or [each for each in report["checks"] if each["name"] == COVERAGE and is_unverified]


def failures(report: Report) -> str:
    """What the programmer is told."""
    wrong = having(report["checks"], "failed") or lacking(report)
    return "\n".join(f"- {each['name']}: {each['detail']}" for each in wrong[:8])


def signature(report: Report) -> list[str]:
    """The same for two versions that fail in the same way, whatever the line numbers and wrong values."""
    marks = []
    for each in having(report["checks"], "failed"):
        cause = "" if each["kind"] in ("binding", "test") else re.sub(r"\d+", "", last_line(each["detail"]))
        marks.append(each["name"] + cause)
    return marks

"""Checking versions of the code, each only once, and going back to the best of them."""

import re
from dataclasses import replace

from tercet import verify
from tercet.files import digest, permit
from tercet.nodes.chatchain.judge import Judge
from tercet.nodes.chatchain.state import REQUIREMENTS, Turn, Version
from tercet.nodes.chatchain.work import Work
from tercet.project.snapshot import Snapshot
from tercet.verify import Job, Report
from tercet.verify.checks import check as new_check
from tercet.verify.checks import doubt

EARLIER_VERSIONS = 3  # how many versions from before the tests were written get to face them


def job(work: Work, code: Snapshot) -> Job:
    source = work.state["source"]
    return Job(
        task=verify.LATER.join(
            [work.state["task"], *work.requests, *(answer for _, answer in work.findings.get("settled", []))]
        ),
        project=work.with_extras(code).apply({REQUIREMENTS: verify.requirements(code)}),
        original=code.original,
        folder=work.ready_folder(),
        source=permit(source, work.caller.run.allow) if source else None,
        tests=work.findings.get("tests") or None,
        sample=work.findings.get("sample"),
        disputed=bool(work.findings.get("dispute")),
        library=_is_library(work),
        needs_no_change=bool(work.findings.get("needs_no_change")),
    )


def is_library(work: Work) -> bool:
    """Whether the product may be something to import, which then needs no entry point."""
    return _is_library(work) is not False


def run_checks(work: Work, code: Snapshot, *, quick: bool = False) -> Report:
    label = f"check {code.fingerprint} {_basis(work)}"

    def run() -> Report:
        judge = Judge(work)
        report = verify.verify(replace(job(work, code), judge=judge.answer, near_tests_only=quick), work.options.setup)
        return {**report, "answers": judge.answers} if judge.answers else report

    report = work.caller.once(label, run)
    if "answers" in report:
        work.findings["answers"] = work.findings.get("answers", {}) | report["answers"]
    if work.requests and code.changes == work.start.changes and report["verdict"] != "failed":
        return _unanswered(work.requests[-1], bool(work.findings.get("needs_no_change")))
    return report


def check(work: Work, code: Snapshot | None = None, *, announce: bool = False, quick: bool = False) -> Report:
    """The report on the present code, or on `code`. One that is not new is logged only with `announce`.

    A `quick` check, which is enough while the work goes on, may leave out the tests that are far from the change.
    """
    present = code is None
    code = work.code if code is None else code
    known = next((each for each in comparable(work, quick=quick) if each["changes"] == code.changes), None)
    report = known["report"] if known else run_checks(work, code, quick=quick)
    if not known:
        remember(work, code, report)
    if present and (announce or not known):
        log_report(work, report)
    return report


def remember(work: Work, code: Snapshot, report: Report) -> None:
    work.versions.append(Version(changes=code.changes, report=report, basis=_basis(work), request=len(work.requests)))


def log_report(work: Work, report: Report) -> None:
    began = work.turns[-1]["at"] if work.turns else work.started
    entry = log_verdict(work, "Sandbox", report)
    entry["span"] = [began, entry["at"]]
    work.caller.emit({"event": "note", "text": entry["text"]})


def log_verdict(work: Work, agent: str, report: Report) -> Turn:
    entry = work.log(agent, f"{report['verdict']}: {report['reason']}")
    entry["report"] = {**report, "screenshots": {}}
    return entry


def comparable(work: Work, *, quick: bool = False) -> list[Version]:
    """The versions that faced the present task and tests, oldest first. With `quick`, some of the tests will do."""
    basis = _basis(work)
    return [each for each in work.versions if each["basis"] == basis and (quick or "is_partial" not in each["report"])]


def is_clean(report: Report) -> bool:
    return report["verdict"] == "verified" and not verify.having(report["checks"], "disputed")


def best(work: Work) -> Version:
    """The best version since the latest request, and of equals the first. None from before that request counts."""
    check(work)
    current = comparable(work)
    stale = [each for each in work.versions if each["request"] == len(work.requests) and each not in current]
    promising = {digest(each["changes"]): each["changes"] for each in stale if each["report"]["verdict"] != "failed"}
    earlier = list(promising.values())
    for changes in [*earlier[:0:-1][: EARLIER_VERSIONS - 1], *earlier[:1]]:
        check(work, work.files.original.apply(changes))
    return max(comparable(work), key=lambda version: verify.rank(version["report"]))


def keep_best(work: Work, *, undo_idle: bool = False) -> Report:
    """Go back to a better version, if there is one. `undo_idle` also takes back a change that gained nothing."""
    report = check(work)
    if is_clean(report):
        return report
    version = best(work)
    better = verify.rank(version["report"]) > verify.rank(report)
    if version["changes"] == work.code.changes or not (better or undo_idle):
        return report
    work.switch_to(work.files.original.apply(version["changes"]), "Went back to the best version that was checked.")
    if better:
        work.notes.append(f"An earlier version was kept, because the latest did worse: {report['reason']}")
    return version["report"]


def _is_library(work: Work) -> bool | None:
    """What the demand analysis chose, or None if there was none."""
    modality = work.findings.get("modality")
    return bool(re.search(r"\b(library|module)\b", modality, re.I)) if modality else None


def _basis(work: Work) -> str:
    findings = work.findings
    tests = work.files.get(findings.get("tests", ""))
    more = [findings.get(key) for key in ("settled", "needs_no_change") if findings.get(key)]
    return digest(len(work.requests), tests, findings.get("sample"), bool(findings.get("dispute")), *more)


def _unanswered(request: str, needs_no_change: bool) -> Report:
    """The checks that passed before a request say nothing about it."""
    reason = "the programmer changed nothing for the latest request"
    if needs_no_change:
        return verify.judge([doubt("request", f"{reason}, and the summary says why")])
    return {**verify.judge([new_check("request", "static", False, f"{reason}: {request}")]), "reason": reason}

"""The Test loop: check the code, then choose between a fix, a new solution, an earlier version and the end."""

from tercet import verify
from tercet.nodes.chatchain.candidates import is_hopeless, most_solutions
from tercet.nodes.chatchain.checking import best, check, keep_best
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.tests import write_tests
from tercet.nodes.chatchain.state import Findings
from tercet.nodes.chatchain.work import Work
from tercet.verify import Report

PATIENCE = 2  # fixes that make no difference, and new solutions that are an old one


def rule(work: Work, spent: bool) -> str | None:
    loop = work.loop
    loop["ended_by"] = None  # only the checks end this loop
    report = _test(work)
    if report["verdict"] == "failed":
        if ended_by := _after_failure(work, report, spent):
            return ended_by
    elif _deserves_appeal(work, report) and not spent:
        loop["appealed"], loop["fresh"] = True, False
    else:
        kept = keep_best(work, undo_idle=loop.get("appealed", False))
        return "passed" if kept["verdict"] == "verified" else "nothing_to_fix"
    work.findings |= Findings(test_reports=verify.failures(report), exist_bugs_flag="True", error_summary="")
    return None


def _test(work: Work) -> Report:
    """Tests are worth a call only for code that gets past everything else."""
    report = check(work, work.code)
    if not work.findings.get("tester_asked") and verify.wants_tests(report):
        tester = Dialogue(work, work.company.tester())
        if tester.profile.judges_code or not verify.is_settled(report):
            write_tests(tester)
    return check(work, announce=True)


def _deserves_appeal(work: Work, report: Report) -> bool:
    """A model's test that does not count may yet be right, so the programmer gets one look at it."""
    heard = work.loop.get("appealed") or work.findings.get("dispute")
    return bool(verify.having(report["checks"], "disputed")) and not heard


def _after_failure(work: Work, report: Report, spent: bool) -> str | None:
    """A fix gets its chance after each new kind of failure, until fixes have twice made no difference."""
    loop, signature, fingerprint = work.loop, verify.signature(report), work.code.fingerprint
    failures, tried = loop.get("failures", []), loop.get("tried", [])
    stalled = signature in failures
    stalls = loop.get("stalls", 0) + stalled
    repeats = loop.get("repeats", 0) + (fingerprint in tried and loop.get("fresh", False))
    limit = most_solutions(work)
    may_restart = limit is None or work.findings.get("solutions", 1) < limit
    nothing_written = work.code.changes == work.start.changes
    loop |= {"failures": [*failures, signature], "tried": [*tried, fingerprint], "stalls": stalls, "repeats": repeats}
    loop["fresh"] = may_restart and (stalled or stalls >= PATIENCE or nothing_written)
    ended_by = None
    if spent:
        ended_by = "round_limit"
    elif repeats >= PATIENCE or (stalls >= PATIENCE and not may_restart) or is_hopeless(work):
        ended_by = "no_progress"
    if (stalled or ended_by) and best(work)["report"]["verdict"] != "failed":
        ended_by = "earlier_version"
    if ended_by:
        keep_best(work)
    return ended_by

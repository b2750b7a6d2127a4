"""The review loop. The code is checked before each comment, and a modification that breaks it is taken back."""

from tercet import verify
from tercet.nodes.chatchain.checking import check
from tercet.nodes.chatchain.work import Work
from tercet.prompts import prompt
from tercet.verify import Report


def rule(work: Work, spent: bool) -> str | None:
    has_coding = any(work.company.kind(step.phase) == "code" for step in work.company.simple_steps())
    if not work.code or (has_coding and not work.loop and work.code.changes == work.start.changes):
        return "no_code"
    if work.loop.get("ended_by"):
        return None
    report = check(work)
    results = [_results(report)]
    if "reviewed" in work.loop and work.loop.get("changed"):
        before = work.files.original.apply(work.versions[work.loop["reviewed"]]["changes"])
        earlier = check(work, before)
        if before.changes and report["verdict"] == "failed" and verify.rank(report) < verify.rank(earlier):
            why = f"A change from the review was undone, because it broke a check: {report['reason']}"
            work.switch_to(before, why)["undone"] = True
            work.notes.append(why)
            work.loop["changed"] = False
            results = [_results(earlier), prompt("chatchain.undone", failures=verify.failures(report))]
    work.loop["reviewed"] = [version["changes"] for version in work.versions].index(work.code.changes)
    work.findings["check_results"] = "\n\n".join(results)
    return None


def _results(report: Report) -> str:
    if report["verdict"] == "failed":
        return prompt("chatchain.results_failed", failures=verify.failures(report))
    if report["verdict"] == "unverified":
        return prompt("chatchain.results_unverified", reason=report["reason"])
    passed = [each["name"] for each in verify.having(report["checks"], "passed") if each["kind"] != "static"]
    return prompt("chatchain.results_passed", checks="; ".join(passed[:8]))

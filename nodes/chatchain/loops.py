"""The loops of the chain. A head starts another round, or ends its loop and names the rule that did."""

from collections.abc import Callable
from typing import Literal

from langgraph.runtime import Runtime

from tercet import verify
from tercet.files import is_test
from tercet.nodes.chatchain.candidates import is_hopeless, most_solutions
from tercet.nodes.chatchain.checking import best, check, keep_best
from tercet.nodes.chatchain.company import Kind, Step
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases.dialogue import Dialogue
from tercet.nodes.chatchain.phases.tests import revise_failing_tests, write_tests
from tercet.nodes.chatchain.state import BuildState, Findings, LoopEnd, Outcome
from tercet.nodes.chatchain.work import Work
from tercet.project import syntax
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Node, Update, journaled
from tercet.verify import Report

UNCHANGED_ROUNDS = 2
_EDITING: set[Kind] = {"code", "files", "completion", "modification"}
_PATIENT: set[Kind] = {"fix", "person"}  # a round of these that changes nothing is no reason to stop
PATIENCE = 2  # fixes that make no difference, and new solutions that are an old one


def loop_node(step: Step) -> Node:
    """The node at the head of a composed phase."""

    @journaled()
    def head(state: BuildState, runtime: Runtime[Caller[Options]]) -> Update:
        caller = runtime.context
        work = Work(state, caller)
        revise_failing_tests(work)
        loop, rounds = work.loop, work.loop.get("round", 0)
        kinds = {work.company.kind(inner.phase) for inner in step.Composition}
        spent = rounds >= step.cycleNum
        rule = next((RULES[kind] for kind in RULES if kind in kinds), None)
        ended_by = (rule(work, spent) if rule else None) or loop.get("ended_by")
        loop["unchanged"] = loop.get("unchanged", 0) + 1 if rounds and not loop.get("changed") else 0
        if not ended_by and kinds & _EDITING and not kinds & _PATIENT and loop["unchanged"] >= UNCHANGED_ROUNDS:
            ended_by = "unchanged"
        if not ended_by and spent:
            ended_by = "round_limit"
        update = work.update()
        if not ended_by:
            return update | {"loop": loop | {"round": rounds + 1, "changed": False}}
        outcome = Outcome(rounds=rounds, ended_by=ended_by)
        end = LoopEnd(loop=caller.phase, turn=len(state["dialogue"]) + len(work.turns), **outcome)
        update |= {"loop": {}, "loops": state["loops"] | {caller.phase: outcome}, "loop_ends": [end]}
        if "review" in kinds:
            update["review_rounds"] = state["review_rounds"] + rounds
        return update

    return head


def in_loop(state: BuildState) -> Literal["next", "done"]:
    return "next" if state["loop"] and not state["loop"].get("ended_by") else "done"


def _completion_rule(work: Work, spent: bool) -> str | None:
    """Go on while the change holds a function with no body."""
    code = work.code
    written = syntax.python_sources({name: code[name] for name in code.changes if name in code})
    stubs = [
        name
        for name, text in written.items()
        if set(syntax.unimplemented(text)) - set(syntax.unimplemented(code.original.get(name, "")))
    ]
    work.findings["unimplemented_file"] = ", ".join(stubs)
    return None if stubs else "complete"


def _review_rule(work: Work, spent: bool) -> str | None:
    """Check the code before each comment, and take back a modification that breaks it."""
    has_coding = any(work.company.kind(step.phase) == "code" for step in work.company.simple_steps())
    is_idle = work.code.changes == work.start.changes and not work.findings.get("needs_no_change")
    if not work.code or (has_coding and not work.loop and is_idle):
        return "no_code"
    if work.loop.get("ended_by"):
        return None
    report = check(work, quick=True)
    results = [_results(report)]
    if "reviewed" in work.loop and work.loop.get("changed"):
        before = work.files.original.apply(work.versions[work.loop["reviewed"]]["changes"])
        earlier = check(work, before, quick=True)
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
    passed = [each for each in verify.having(report["checks"], "passed") if each["kind"] != "static"]
    lines = []
    for key, has_turned in ("results_passed", False), ("results_turned", True):
        if names := [each["name"] for each in passed if (each.get("before") == "failed") == has_turned]:
            more = [f"and {len(names) - 8} more"] * (len(names) > 8)
            lines.append(prompt(f"chatchain.{key}", checks="; ".join([*names[:8], *more])))
    skipped = verify.having(report["checks"], "skipped")
    return "\n".join([*lines, *(f"- {each['detail']}" for each in skipped[:8] if each["kind"] == "static")])


def _testing_rule(work: Work, spent: bool) -> str | None:
    """Check the code, then choose between a fix, a new solution, an earlier version and the end."""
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
    tester = Dialogue(work, work.company.tester())
    if not work.findings.get("tester_asked") and _lacks_tests(work, report) and tester.strategy.wants_tests(report):
        write_tests(tester)
    return check(work, announce=True)


def _lacks_tests(work: Work, report: Report) -> bool:
    """The tester does not repeat the programmer's tests, nor add to a change that an engineer has shown to be right."""
    changed = work.code.since(work.start)
    if not changed and work.findings.get("needs_no_change"):
        return False
    is_tested = any(
        each["origin"] == "model"
        and each["kind"] == "test"
        and each["name"].partition("::")[0] != work.findings.get("tests")
        for each in verify.having(report["checks"], "passed")
    )
    is_shown = (is_tested and any(map(is_test, changed))) or (work.has_used_tools and bool(work.files.original))
    return report["verdict"] != "verified" or not is_shown


def _deserves_appeal(work: Work, report: Report) -> bool:
    """A failing test that does not count may yet be right, so the programmer gets one look at it."""
    heard = work.loop.get("appealed") or work.findings.get("dispute") or work.findings.get("has_heard")
    return bool(verify.undecided(report)) and not heard


def _after_failure(work: Work, report: Report, spent: bool) -> str | None:
    """A fix gets its chance after each new kind of failure, until fixes have twice made no difference."""
    loop, signature, fingerprint = work.loop, verify.signature(report), work.code.fingerprint
    failures, tried = loop.get("failures", []), loop.get("tried", [])
    stalled = signature in failures
    stalls = loop.get("stalls", 0) + stalled
    repeats = loop.get("repeats", 0) + (fingerprint in tried and loop.get("fresh", False))
    limit = most_solutions(work)
    may_restart = (limit is None or work.findings.get("solutions", 1) < limit) and not work.has_used_tools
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


# The first of these kinds that a loop holds gives its rule, which is told whether the rounds are spent.
RULES: dict[Kind, Callable[[Work, bool], str | None]] = {
    "fix": _testing_rule,
    "diagnosis": _testing_rule,
    "completion": _completion_rule,
    "review": _review_rule,
    "modification": _review_rule,
}

"""The sceptic's baseline for build: plain calls, repeated for as many tokens as build used."""

from typing import Any

from tercet.evaluation.baselines import Attempt, files_of, one_call
from tercet.evaluation.cases import Case
from tercet.evaluation.scores import graded_statements
from tercet.project.snapshot import Snapshot
from tercet.verify import Job, Report, Setup, rank, verify

MAX_SAMPLES = 200  # for a server that reports no tokens


def sampling(case: Case, settings: dict[str, Any], first: Attempt, budget: int, setup: Setup) -> Attempt:
    """From the `first` call on, sample until a reply passes the task's own examples or tests, within `budget` tokens.

    If none does, the one that passes most is kept.
    """
    best, best_report = first["answer"], _checked(case, first["answer"], setup)
    calls, spent = first["calls"], first["tokens"]
    tried = [files_of(case, best)]
    for variation in range(1, MAX_SAMPLES):
        if _is_accepted(best_report) or spent >= budget:
            break
        sample = one_call(case, settings, variation=variation)
        if spent + sample["tokens"] > budget:
            break  # it could not have been afforded, so it is neither used nor counted
        calls, spent = calls + sample["calls"], spent + sample["tokens"]
        files = files_of(case, sample["answer"])
        if files in tried:
            continue
        tried.append(files)
        report = _checked(case, sample["answer"], setup)
        if _is_accepted(report) or rank(report) > rank(best_report):
            best, best_report = sample["answer"], report
    return Attempt(answer=best, calls=calls, tokens=spent)


def _checked(case: Case, reply: str, setup: Setup) -> Report:
    """By the checks that build has. The hidden test is no more seen here than there."""
    files = files_of(case, reply)
    if case.entry_point:  # a demonstration below the function is not graded, so it must not cost a sample
        files = {"main.py": "\n".join([case.preamble, *graded_statements(files["main.py"]), ""])}
    original = Snapshot.of(case.files)
    return verify(Job(case.text, original.apply(dict.fromkeys(case.files) | files), original), setup)


def _is_accepted(report: Report) -> bool:
    own = {each["status"] for each in report["checks"] if each["origin"] in ("user", "project")}
    return own == {"passed"} or (not own and report["verdict"] != "failed") or report["verdict"] == "verified"

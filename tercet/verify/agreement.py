"""How far candidate solutions agree on generated inputs. Wrong ones rarely agree, as CodeT (Chen et al. 2022) found."""

from collections.abc import Sequence
from typing import TypedDict

from tercet.project.private import without_private
from tercet.verify import inputs
from tercet.verify.bench import OWN_DRIVER, Bench
from tercet.verify.checks import Report, check, having
from tercet.verify.examples import call_examples, called_names, shell_examples
from tercet.verify.job import Job, Setup
from tercet.verify.languages import language_of
from tercet.verify.verdict import judge, strength

NO_RESULT = "(an error)"
MAX_COMMANDS = 12  # each starts an interpreter


class Difference(TypedDict):
    input: str
    outputs: list[str]


class Agreement(TypedDict):
    inputs: int
    scores: list[float]  # for each candidate, its mean share of equal outputs with the others
    groups: list[int]  # for each candidate, how many behave as it does, itself included
    differences: list[Difference]


def compare(jobs: Sequence[Job], setup: Setup) -> Agreement:
    tried: list[str] = []
    outputs: list[list[str]] = [[] for _ in jobs]
    if len(jobs) > 1 and not setup.sandbox.missing():
        tried, outputs = _outputs(jobs, setup)
    # An input that every candidate refuses is probably outside the task.
    rows = {given: row for given, row in zip(tried, zip(*outputs, strict=True), strict=True) if set(row) != {NO_RESULT}}
    scores, groups = [], []
    for own in range(len(jobs)):
        equal = [
            row[own] == output != NO_RESULT for row in rows.values() for other, output in enumerate(row) if other != own
        ]
        scores.append(sum(equal) / len(equal) if equal else 0.0)
        groups.append(sum(all(row[own] == row[other] for row in rows.values()) for other in range(len(jobs))))
    differing = sorted((given for given, row in rows.items() if len(set(row)) > 1), key=len)
    differences = [Difference(input=given, outputs=[each[:200] for each in rows[given]]) for given in differing[:3]]
    return Agreement(inputs=len(rows), scores=scores, groups=groups, differences=differences)


def weigh(report: Report, agreement: Agreement, chosen: int) -> Report:
    """The chosen candidate's report, with what its rivals show. All of them must have passed the same checks."""
    total, alike = len(agreement["groups"]), agreement["groups"][chosen]
    if total < 2 or not agreement["inputs"]:
        return report
    summary = f"{alike} of {total} candidates that pass the examples agree on {agreement['inputs']} generated inputs"
    cases = [
        f"{each['input']} gives {' or '.join(dict.fromkeys(each['outputs']))}" for each in agreement["differences"]
    ]
    has_majority = alike * 2 > total
    detail = "\n".join([summary, *cases])
    report["checks"].append(check("agreement", "test", has_majority or "disputed", detail, origin="tercet"))
    report["strength"] = strength(report["checks"])
    if has_majority and report["verdict"] == "verified":
        report["reason"] = judge(report["checks"])["reason"]
    elif report["verdict"] == "verified":
        report["verdict"] = "unverified"
        report["reason"] = f"candidates that pass the examples disagree: {cases[0]}. Add an example that settles it"
    return report


def doubt_luck(report: Report, tried: int) -> Report:
    """The report of the only one of many candidates that passes. Among so many, one can fit examples by chance."""
    authored = [each for each in having(report["checks"], "passed") if each["origin"] != "tercet"]
    if report["verdict"] != "verified" or not all(each["name"].startswith("example ") for each in authored):
        return report
    reason = f"only 1 of {tried} candidates passes the examples, perhaps by chance. Add an example or --check"
    return {**report, "verdict": "unverified", "reason": reason}


def _outputs(jobs: Sequence[Job], setup: Setup) -> tuple[list[str], list[list[str]]]:
    first = jobs[0]
    defined = set(language_of(first).definers(first, called_names(first.task) | set(first.task.split())))
    examples = [each["source"] for each in call_examples(first.task, defined)]
    texts = [first.task, *(first.project[name] for name in first.changed_sources(".py"))]
    calls = inputs.varied_calls(examples) or inputs.typed_calls(texts, first.task)
    commands = [] if calls else inputs.varied_commands([each["source"] for each in shell_examples(first.task)])
    tried = calls or commands[:MAX_COMMANDS]
    outputs = []
    for job in jobs if tried else ():
        language = language_of(job)
        bench = Bench(job, setup, language.environment(job, setup))
        if calls:
            given = language.evaluate(bench, calls)
        else:
            orders = {"steps": [{"command": each, "input": ""} for each in tried], "aliases": {}, "seconds": 3}
            steps = bench.run([*OWN_DRIVER, "session"], orders=orders).told("step")
            given = [" ".join(step["stdout"].split()) if step["code"] == 0 else None for step in steps]
        results = [NO_RESULT if each is None else each for each in given]
        outputs.append((without_private(results, job.project) + [NO_RESULT] * len(tried))[: len(tried)])
    return tried, outputs

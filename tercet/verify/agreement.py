"""How far candidate solutions agree on generated inputs. Wrong ones rarely agree, as CodeT (Chen et al. 2022) found."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import Any, TypedDict

from tercet.project import syntax
from tercet.project.private import without_private
from tercet.verify.checks import Report, check, having
from tercet.verify.examples import call_examples, called_names, shell_examples
from tercet.verify.harness import OWN_DRIVER, Harness
from tercet.verify.job import Job, Setup
from tercet.verify.languages import language_of
from tercet.verify.verdict import judge, strength

NO_RESULT = "(an error)"
MAX_COMMANDS = 12  # each starts an interpreter
COUNT = 40
_SEEDS: dict[str, Any] = {"int": 7, "float": 2.5, "str": "Hello big world", "bool": True}
_LIST_SEEDS: dict[str, Any] = {"int": [3, 1, 4, 1, 5], "float": [1.5, 0.25, 4.0], "str": ["pear", "fig", "apple"]}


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
    checks = [*report["checks"], check("agreement", "test", has_majority or "disputed", detail, origin="tercet")]
    report = {**report, "checks": checks, "strength": strength(checks)}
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
    calls = varied_calls(examples) or typed_calls(texts, first.task)
    commands = [] if calls else varied_commands([each["source"] for each in shell_examples(first.task)])
    tried = calls or commands[:MAX_COMMANDS]
    outputs = []
    for job in jobs if tried else ():
        language = language_of(job)
        harness = Harness(job, setup, language.environment(job, setup))
        if calls:
            given = language.evaluate(harness, calls)
        else:
            settings = {"steps": [{"command": each, "input": ""} for each in tried], "aliases": {}, "seconds": 3}
            steps = harness.run([*OWN_DRIVER, "session"], settings=settings).told("step")
            given = [" ".join(step["stdout"].split()) if step["code"] == 0 else None for step in steps]
        results = [NO_RESULT if each is None else each for each in given]
        outputs.append((without_private(results, job.project) + [NO_RESULT] * len(tried))[: len(tried)])
    return tried, outputs


def varied_calls(examples: Sequence[str]) -> list[str]:
    """Inputs made by varying the task's own, so that most stay within what it allows."""
    known: list[tuple[str, list[Any]]] = []
    for source in examples:
        match syntax.statements(source):
            case [ast.Expr(value=ast.Call(func=function, args=arguments, keywords=[]))] if arguments:
                with suppress(ValueError, TypeError):
                    known.append((ast.unparse(function), [ast.literal_eval(each) for each in arguments]))
    random = Random(0)
    calls: dict[str, None] = {}
    for _ in range(COUNT * 5 if known else 0):
        name, values = random.choice(known)
        peers = [others for other, others in known if other == name and len(others) == len(values)]
        changed = random.randrange(len(values))
        values = [
            *values[:changed],
            _vary(values[changed], [each[changed] for each in peers], random),
            *values[changed + 1 :],
        ]
        calls[f"{name}({', '.join(map(repr, values))})"] = None
    return [call for call in calls if call not in examples][:COUNT]


def typed_calls(texts: Sequence[str], task: str) -> list[str]:
    """From the annotations of the functions that the task names."""
    seeds = []
    for node in (node for text in texts for node in syntax.statements(text)):
        if isinstance(node, ast.FunctionDef) and re.search(rf"\b{node.name}\b", task):
            values = [_seed(ast.unparse(each.annotation)) if each.annotation else None for each in node.args.args]
            if None not in values:
                seeds.append(f"{node.name}({', '.join(map(repr, values))})")
    return varied_calls(seeds)


def varied_commands(examples: Sequence[str]) -> list[str]:
    """The commands with other numbers."""
    random = Random(0)
    number = re.compile(r"(?<=[ '\"])\d+(?![\w.])")
    numeric = [source for source in examples if number.search(source)]
    varied = [
        number.sub(lambda found: str(_vary(int(found[0]), [], random)), random.choice(numeric))
        for _ in range(COUNT if numeric else 0)
    ]
    return [command for command in dict.fromkeys(varied) if command not in examples]


def _seed(annotation: str) -> Any:
    listed = re.fullmatch(r"(?:typing\.)?(?:list|sequence)\[(\w+)\]", annotation.lower())
    return _LIST_SEEDS.get(listed[1]) if listed else _SEEDS.get(annotation)


def _vary(value: Any, peers: list[Any], random: Random) -> Any:
    """A value like `value`. It is negative, zero or empty only if it, or a peer from another example, is."""
    alike = [each for each in [value, *peers] if type(each) is type(value)]
    if isinstance(value, bool):
        return random.random() < 0.5
    if isinstance(value, int | float):
        lowest = min(alike)
        near = random.choice([value + random.randint(-3, 3), random.randint(-12, 12), random.randint(0, 30)])
        varied = near if lowest < 0 else max(abs(near), min(1, lowest))
        return round(varied + random.choice([0, 0.25, 0.5]), 6) * 1.0 if isinstance(value, float) else varied
    if isinstance(value, str):
        separator = " " if " " in value and random.random() < 0.7 else ""
        pool = [part for each in alike for part in (each.split() if separator else each)]
        return separator.join(_rearranged(value.split() if separator else list(value), pool, random))
    if isinstance(value, list | tuple):
        pool = [part for each in alike for part in each]
        items = list(value)
        if items and (isinstance(value, tuple) or random.random() < 0.5):
            place = random.randrange(len(items))
            items[place] = _vary(items[place], pool, random)
        return tuple(items) if isinstance(value, tuple) else _rearranged(items, pool, random)
    if isinstance(value, dict):
        return {key: _vary(item, list(value.values()), random) for key, item in value.items()}
    return value


def _rearranged(items: list[Any], pool: list[Any], random: Random) -> list[Any]:
    items = list(items)
    move = random.choice(["add", "add", "drop", "shuffle", "keep"])
    if move == "add" and pool:
        items.insert(random.randint(0, len(items)), random.choice(pool))
    elif move == "drop" and len(items) > 1:
        del items[random.randrange(len(items))]
    elif move == "shuffle":
        random.shuffle(items)
    return items

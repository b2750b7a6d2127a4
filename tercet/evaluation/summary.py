"""An evaluation's results, system by system."""

import math
import random
from collections.abc import Sequence
from statistics import fmean
from typing import NotRequired, TypedDict

from tercet.evaluation.experiment import BASELINES
from tercet.runs.runner import Result

LEADING = ("F1", "pass", "ROUGE-1", "exact match")  # the first of these that a case has decides who won it


class Measure(TypedDict):
    mean: float
    interval: tuple[float, float]
    n: int


class System(TypedDict):
    scores: dict[str, Measure]
    spent: dict[str, float]  # for one case
    workflow_won: NotRequired[list[str]]
    workflow_lost: NotRequired[list[str]]
    p: NotRequired[float]  # the chance of so uneven a split between equal systems


class Summary(TypedDict):
    workflow: str
    cases: int
    unfinished: int
    systems: dict[str, System]


def summarize(rows: Sequence[Result], workflow: str) -> Summary:
    """Each system over the cases that all systems finished, and the cases that the workflow won or lost."""
    done: dict[str, dict[str, Result]] = {name: {} for name in (*BASELINES, workflow)}
    unfinished = [row for row in rows if "scores" not in row]
    for row in rows:
        if "scores" in row:
            done[row["system"]][row["case"]] = row
    done = {name: own for name, own in done.items() if own or name == workflow}
    cases = sorted(set.intersection(*map(set, done.values())) - {row["case"] for row in unfinished})
    systems = {}
    for name in done if cases else []:
        system = systems[name] = _system([done[name][case] for case in cases])
        if name != workflow:
            lead = next(key for key in LEADING if key in system["scores"])
            gains = {case: done[workflow][case]["scores"][lead] - done[name][case]["scores"][lead] for case in cases}
            system["workflow_won"] = [case for case in cases if gains[case] > 0]
            system["workflow_lost"] = [case for case in cases if gains[case] < 0]
            system["p"] = sign_test(len(system["workflow_won"]), len(system["workflow_lost"]))
    return Summary(workflow=workflow, cases=len(cases), unfinished=len(unfinished), systems=systems)


def interval(values: Sequence[float]) -> tuple[float, float]:
    """Return the 95% interval of the mean: Wilson's for a rate, and a seeded bootstrap otherwise."""
    n, mean, z = len(values), fmean(values), 1.96
    if set(values) <= {0, 1}:
        centre, spread = mean + z * z / (2 * n), z * math.sqrt(mean * (1 - mean) / n + z * z / (4 * n * n))
        return max((centre - spread) / (1 + z * z / n), 0), min((centre + spread) / (1 + z * z / n), 1)
    dice = random.Random(0)
    means = sorted(fmean(dice.choices(values, k=n)) for _ in range(1000))
    return means[25], means[974]


def sign_test(won: int, lost: int) -> float:
    """Return the p-value of an exact, two-sided sign test."""
    tail = sum(math.comb(won + lost, count) for count in range(min(won, lost) + 1))
    return min(2 * tail / (1 << (won + lost)), 1)


def _system(rows: Sequence[Result]) -> System:
    scores = {}
    for name in dict.fromkeys(name for row in rows for name in row["scores"]):
        values = [float(row["scores"][name]) for row in rows if name in row["scores"]]
        scores[name] = Measure(mean=fmean(values), interval=interval(values), n=len(values))
    spent = {name: fmean(row["spent"].get(name, 0) for row in rows) for name in rows[0]["spent"]}
    return System(scores=scores, spent=spent)

"""A step of a plan: one input for one tool."""

import re
from collections.abc import Iterable, Sequence
from graphlib import TopologicalSorter
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Status = Literal["pending", "ok", "empty", "error", "skipped"]
REFERENCE = re.compile(r"#[Ee]0{0,9}(\d{1,9})(?![0-9A-Za-z])")


class Step(TypedDict):
    id: str
    tool: str
    input: str  # as planned while the step is pending; then as it was sent
    needs: list[str]
    status: Status
    output: str
    reason: NotRequired[str]
    planned: NotRequired[str]  # its input as planned, where that differs from what was sent
    by_user: NotRequired[bool]  # a person wrote it
    further: NotRequired[int]  # how many plans came before its own
    part_of: NotRequired[str]  # the Read or Grep step of whose passages it reads one part
    part: NotRequired[list[int]]  # where that part starts and ends among them
    whole: NotRequired[bool]  # a Read or Grep, all of whose passages count
    notes: NotRequired[list[str]]  # how a query took its tables, where that can change the result
    retrieves_only: NotRequired[bool]  # a Search whose passages go straight to the solver
    partial: NotRequired[bool]  # its result had more than the output holds


def write_plan(steps: Iterable[Step]) -> str:
    """Return the steps in the text form that `read_plan` reads."""
    return "\n".join(f"#{step['id']} = {step['tool']}[{step['input']}]" for step in steps)


def new_step(id: str, tool: str, input: str, reason: str = "") -> Step:
    needs = list(dict.fromkeys(f"E{number}" for number in REFERENCE.findall(input)))
    step: Step = {"id": id, "tool": tool, "input": input, "needs": needs, "status": "pending", "output": ""}
    if reason:
        step["reason"] = reason
    return step


def written_by_user(steps: Iterable[Step]) -> list[Step]:
    return [{**step, "by_user": True} for step in steps]


def planned(steps: Iterable[Step]) -> list[Step]:
    """Return the steps that a plan names, without those that `schedule` adds for the parts of a long text."""
    return [step for step in steps if "part_of" not in step]


def in_order(steps: Sequence[Step]) -> list[Step]:
    """Return the steps so that each comes after those that it needs."""
    by_id = {step["id"]: step for step in steps}
    return [by_id[id] for id in TopologicalSorter({step["id"]: step["needs"] for step in steps}).static_order()]

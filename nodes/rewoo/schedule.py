"""Between waves: skip the steps whose inputs failed, and send out those whose inputs exist."""

from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import Literal

from langgraph.types import Send

from tercet.nodes.rewoo.planner import MOST_PLANS
from tercet.nodes.rewoo.state import AskState, Assignment, Step
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update


def schedule(state: AskState, caller: Caller) -> Update:
    steps = {step["id"]: step for step in state["steps"]}
    skipped: list[Step] = []
    for step in _in_order(state["steps"]):
        failed = [need for need in step["needs"] if steps[need]["status"] not in ("pending", "ok")]
        if step["status"] == "pending" and failed:
            steps[step["id"]] = {**step, "status": "skipped", "output": f"#{failed[0]} gave no result."}
            skipped.append(steps[step["id"]])
    caller.emit({"event": "steps", "steps": list(steps.values())})
    return {"steps": skipped} if skipped else {}


def next_wave(state: AskState) -> list[Send] | Literal["plan", "solve"]:
    wave = chains([step for step in state["steps"] if step["status"] == "pending"])
    if wave:
        return [Send("worker", _assignment(state, chain)) for chain in wave]
    was_read = any(step["tool"] == "Read" for step in state["steps"])
    missing = any(step["status"] in ("empty", "error") for step in state["steps"])
    return "plan" if missing and not was_read and state["plans"] < MOST_PLANS else "solve"


def chains(pending: Sequence[Step]) -> list[list[Step]]:
    """For each step that is ready, the steps that one worker runs in turn.

    A wave ends with its slowest worker, so a step that waits for only one other goes on in that one's worker.
    """
    ids = {step["id"] for step in pending}
    waits = {step["id"]: ids.intersection(step["needs"]) for step in pending}
    wave = [[step] for step in pending if not waits[step["id"]]]
    if len(wave) == 1:  # nothing would wait, and a step of its own shows in state as soon as it ends
        return wave
    for chain in wave:
        while True:
            carried = {step["id"] for step in chain}
            following = [step for step in pending if step["id"] not in carried and waits[step["id"]] <= carried]
            following = [step for step in following if waits[step["id"]]]
            if len(following) != 1:
                break
            chain.append(following[0])
    return _without_delaying(wave, pending)


def _without_delaying(wave: list[list[Step]], pending: Sequence[Step]) -> list[list[Step]]:
    """The chains, none longer than a step of the next wave has to wait in any case."""
    depths = {step["id"]: depth for chain in wave for depth, step in enumerate(chain, 1)}
    ids = {step["id"] for step in pending}
    waits = [ids.intersection(step["needs"]) for step in pending if step["id"] not in depths]
    starts = [max(depths[id] for id in needs) for needs in waits if needs <= depths.keys()]
    return [chain[: min(starts, default=len(chain))] for chain in wave]


def _in_order(steps: Sequence[Step]) -> list[Step]:
    by_id = {step["id"]: step for step in steps}
    return [by_id[id] for id in TopologicalSorter({step["id"]: step["needs"] for step in steps}).static_order()]


def _assignment(state: AskState, chain: list[Step]) -> Assignment:
    needs = {need for step in chain for need in step["needs"]}
    return {
        "step": chain[0],
        "then": chain[1:],
        "values": {step["id"]: step["output"] for step in state["steps"] if step["id"] in needs},
        "passages": state["evidence"].get(chain[0]["id"], []),
        "question": state["question"],
        "docs": state["docs"],
        "search": state["search"],
        "settings": state["settings"],
    }

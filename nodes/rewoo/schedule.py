"""Between waves: skip the steps whose inputs failed, and send out those whose inputs exist."""

from typing import Literal

from langgraph.types import Send

from tercet.nodes.rewoo.state import AskState, Assignment, Step
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update


def schedule(state: AskState, caller: Caller) -> Update:
    steps = {step["id"]: step for step in state["steps"]}
    skipped: list[Step] = []
    while doomed := [
        (step, need)
        for step in steps.values()
        for need in step["needs"]
        if step["status"] == "pending" and steps[need]["status"] not in ("pending", "ok")
    ]:
        step, need = doomed[0]
        steps[step["id"]] = {**step, "status": "skipped", "output": f"#{need} gave no result."}
        skipped.append(steps[step["id"]])
    caller.emit({"event": "steps", "steps": list(steps.values())})
    return {"steps": skipped} if skipped else {}


def next_wave(state: AskState) -> list[Send] | Literal["plan", "solve"]:
    results = {step["id"]: step["output"] for step in state["steps"] if step["status"] == "ok"}
    ready = [step for step in state["steps"] if step["status"] == "pending" and set(step["needs"]) <= results.keys()]
    if ready:
        return [Send("worker", _assignment(state, step, results)) for step in ready]
    was_read = any(step["tool"] == "Read" for step in state["steps"])
    missing = any(step["status"] in ("empty", "error") for step in state["steps"])
    return "plan" if missing and not was_read and state["plans"] < 2 else "solve"


def _assignment(state: AskState, step: Step, results: dict[str, str]) -> Assignment:
    return {
        "step": step,
        "values": {need: results[need] for need in step["needs"]},
        "passages": state["evidence"].get(step["id"], []),
        "question": state["question"],
        "docs": state["docs"],
        "search": state["search"],
        "settings": state["settings"],
        "usage": state["usage"],
    }

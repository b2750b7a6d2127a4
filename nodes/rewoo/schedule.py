"""Between waves: skip the steps whose inputs failed, and send out those whose inputs exist."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Send

from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import MOST_PLANS
from tercet.nodes.rewoo.state import AskState, Assignment
from tercet.plans.steps import Step, in_order
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled


@journaled("schedule")
def schedule(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    steps = {step["id"]: step for step in state["steps"]}
    skipped: list[Step] = []
    for step in in_order(state["steps"]):
        failed = [need for need in step["needs"] if steps[need]["status"] not in ("pending", "ok")]
        if step["status"] == "pending" and failed:
            steps[step["id"]] = {**step, "status": "skipped", "output": f"#{failed[0]} gave no result."}
            skipped.append(steps[step["id"]])
    caller.emit({"event": "steps", "steps": list(steps.values())})
    return {"steps": skipped} if skipped else {}


def next_wave(state: AskState) -> list[Send] | Literal["plan", "solve"]:
    pending = {step["id"]: step for step in state["steps"] if step["status"] == "pending"}
    wave = [step for step in pending.values() if not pending.keys() & step["needs"]]
    if wave:
        return [Send("worker", _assignment(state, step)) for step in wave]
    was_read = any(step["tool"] == "Read" for step in state["steps"])
    missing = any(step["status"] in ("empty", "error") for step in state["steps"])
    return "plan" if missing and not was_read and state["plans"] < MOST_PLANS else "solve"


def _assignment(state: AskState, step: Step) -> Assignment:
    return {
        "step": step,
        "values": {each["id"]: each["output"] for each in state["steps"] if each["id"] in step["needs"]},
        "passages": state["evidence"].get(step["id"], []),
        "question": state["question"],
        "docs": state["docs"],
        "search": state["search"],
        "settings": state["settings"],
    }

"""A person approves the plan, replaces it, or refuses it."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Overwrite, interrupt

from tercet.errors import BadReply
from tercet.nodes.rewoo.finish import concluded
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import offered_tools
from tercet.nodes.rewoo.state import AskState
from tercet.plans.reading import read_plan
from tercet.plans.steps import Step, planned, write_plan, written_by_user
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.tools.approval import read_decision

ASKING = "Run this plan? An empty reply approves it, 'no' refuses it, and a plan in the same form replaces it."
REFUSED = "The plan was refused, so nothing was run."


def after_plan(state: AskState) -> Literal["review", "schedule"]:
    is_new = any(step["status"] == "pending" for step in state["steps"])
    return "review" if state["review_plan"] and is_new else "schedule"


@journaled("review")
def review(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    pending = [step for step in planned(state["steps"]) if step["status"] == "pending"]
    others = [step for step in state["steps"] if step not in pending]
    question = ASKING
    while True:
        answer = interrupt({"kind": "plan", "question": question, "plan": write_plan(pending)})
        decision = read_decision(answer)
        if (isinstance(answer, str) and not answer.strip()) or (decision.allowed and decision.edit is None):
            return {}
        if decision.allowed:
            written = str(decision.edit)
        elif isinstance(answer, str) and (decision.reason or '"tool"' in answer):
            written = answer
        else:
            return _refused(state)
        try:
            steps = read_plan(written, offered_tools(state, caller), others)
        except BadReply as error:
            question = f"That plan cannot be run: {error} {ASKING}"
        else:
            return {"steps": Overwrite(others + written_by_user(steps)), "may_replan": False}


def after_review(state: AskState) -> Literal["schedule", "__end__"]:
    return "__end__" if state["stop_reason"] else "schedule"


def _refused(state: AskState) -> Update:
    steps: list[Step] = [
        {**step, "status": "skipped", "output": "The plan was refused."} if step["status"] == "pending" else step
        for step in state["steps"]
    ]
    if any(step.get("further") for step in steps):  # what the first plan found is still used
        return {"steps": steps, "may_replan": False}
    return concluded(state, {"steps": steps, "answer": REFUSED, "basis": "none", "stop_reason": "refused"})

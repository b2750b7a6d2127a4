"""The planner: one call for the plan, and at most one more when evidence is missing."""

from pathlib import Path
from typing import Literal

from langgraph.types import Overwrite, interrupt

from tercet.errors import BadReply
from tercet.models.messages import Message, clip
from tercet.nodes.rewoo.plans import MAX_STEPS, new_step, plan_schema, read_plan, write_plan
from tercet.nodes.rewoo.reading import read_steps, wants_summary
from tercet.nodes.rewoo.start import open_index
from tercet.nodes.rewoo.state import AskState, Options, Step
from tercet.nodes.rewoo.workers import READER
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update

PLANNER = Speaker("Planner")
MODEL_STEPS = 24  # the schema's bound, which ends a small model's run-on list


def plan(options: Options, state: AskState, caller: Caller) -> Update:
    tools, done, notes = _tools(options, state), state["steps"], []
    if state["plan"]:
        return {"steps": read_plan(state["plan"], tools), "plans": 2}  # the user's plan is never added to
    request = prompt("rewoo.question", question=state["question"])
    if done:
        planned = [step for step in done if step["tool"] != "Read"]
        ran = "\n".join(f"{write_plan([s])} -> {s['output'] if s['status'] == 'ok' else 'nothing'}" for s in planned)
        following = max(int(step["id"][1:]) for step in planned) + 1
        request = prompt("rewoo.replan", question=state["question"], steps=ran, next=following)
    system = _instructions(options, state, caller)
    try:
        steps = caller.decide(
            PLANNER,
            lambda room: [Message("system", system), Message("user", clip(request, room * 2 // 3))],
            lambda reply: read_plan(reply, tools, done),
            plan_schema(tools, min(MODEL_STEPS, MAX_STEPS)),
        )
    except Unusable as error:
        steps = [] if done else [new_step("E1", tools[0], state["question"]) | {"needs": []}]
        notes.append(f"The model gave no usable {'further ' * bool(done)}plan: {error}")
    update: Update = {"steps": steps, "plans": state["plans"] + 1}
    if state["docs"] and not done and wants_summary(state["question"]):
        reads, update["evidence"], too_long = read_steps(
            state["question"], open_index(state, caller)[0], caller.room(READER)
        )
        update["steps"], notes = reads + steps, notes + too_long
    return update | {"notes": state["notes"] + notes}


def after_plan(state: AskState) -> Literal["review", "schedule"]:
    return (
        "review" if state["review_plan"] and any(step["status"] == "pending" for step in state["steps"]) else "schedule"
    )


def review(options: Options, state: AskState, caller: Caller) -> Update:
    pending = [step for step in state["steps"] if step["status"] == "pending" and step["tool"] != "Read"]
    others: list[Step] = [step for step in state["steps"] if step not in pending]
    question = "Run this plan? An empty reply approves it; a plan in the same form replaces it."
    while True:
        answer = interrupt({"kind": "plan", "question": question, "plan": write_plan(pending)})
        if not isinstance(answer, str) or answer.strip(" .\n").lower() in ("", "y", "yes", "ok", "approve", "approved"):
            return {}
        try:
            return {"steps": Overwrite(others + read_plan(answer, _tools(options, state), others)), "plans": 2}
        except BadReply as error:
            question = f"That plan cannot be run: {error} Send another, or an empty reply to approve this one."


def _tools(options: Options, state: AskState) -> list[str]:
    return options.names(bool(state["docs"] or state["search"]))


def _instructions(options: Options, state: AskState, caller: Caller) -> str:
    names = [Path(path).name for path in open_index(state, caller)[0].lengths()] if state["docs"] else []
    places = [f"the user's documents ({', '.join(names[:5])}{', ...' * (len(names) > 5)})"] * bool(names)
    places += ["the web"] * bool(state["search"])
    described = {
        **({"Search": prompt("rewoo.search_tool", where=" and ".join(places))} if places else {}),
        "LLM": prompt("rewoo.llm_tool"),
        "Calculator": prompt("rewoo.calculator_tool"),
        **{
            name: tool.description
            + (f" Its input is a JSON object with {', '.join(tool.args)}." if len(tool.args) > 1 else "")
            for name, tool in options.tools.items()
        },
    }
    example = "rewoo.example_search" if places else "rewoo.example_plain"
    if names and not state["search"] and wants_summary(state["question"]):
        example = "rewoo.example_summary"  # small models copy the example, and these steps suit any document
    tools = "\n".join(f"- {name}: {text}" for name, text in described.items())
    return prompt("rewoo.planner", tools=tools, example=prompt(example), example_plan=prompt(f"{example}_plan"))

"""Between waves: skip the steps whose inputs failed, divide what is too long to read, and send out the ready steps."""

from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Send

from tercet.checkpoints import migrations
from tercet.models.messages import tokens
from tercet.nodes.rewoo.conversation import earlier_messages
from tercet.nodes.rewoo.evidence import even_parts, parts_of, value_of
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.solver import after_draft, room_for_evidence
from tercet.nodes.rewoo.state import AskState, Assignment
from tercet.nodes.rewoo.workers import READER
from tercet.plans.steps import Step, in_order, new_step, planned
from tercet.retrieval.search.names import DocumentNames
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update

PART_TOKENS = 32_000  # one reply's notes would lose too much of more
MOST_PARTS = 200
CONVERSATION_TOKENS = 300  # that the Reader of a part sees


def schedule(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    request = tokens(state["question"]) + tokens(earlier_messages(state, CONVERSATION_TOKENS))
    part = min(caller.room(READER) * 9 // 10 - request - 200, PART_TOKENS)
    return prepare_wave(state, caller, whole=room_for_evidence(state, caller), part=part)


def prepare_wave(state: AskState, caller: Caller[Options], whole: int, part: int) -> Update:
    """Divide long texts, and skip each step that needs one which gave no result.

    `whole` is how many tokens the Solver can read itself, and `part` how many one Reader takes.
    """
    changed = _divided(state, whole, part)
    steps = {step["id"]: step for step in [*state["steps"], *changed]}
    for step in in_order(list(steps.values())):
        failed = [need for need in step["needs"] if steps[need]["status"] not in ("pending", "ok")]
        if step["status"] == "pending" and failed:
            steps[step["id"]] = {**step, "status": "skipped", "output": f"#{failed[0]} gave no result."}
            changed.append(steps[step["id"]])
    caller.emit({"event": "steps", "steps": list(steps.values())})
    update: Update = {"steps": changed} if changed else {}
    if state["draft"] and any(step["status"] == "pending" for step in steps.values()):
        update |= {"draft": "", "missing": ""}  # more evidence is coming
    return update


def next_wave(state: AskState) -> list[Send] | Literal["plan", "solve", "write_sections", "verify"]:
    """Each Send runs the `worker` node with its own input, and all of a wave run side by side."""
    state = migrations.state("rewoo", state)  # a router gets an older release's state as it was stored
    pending = [step for step in state["steps"] if step["status"] == "pending"]
    unfinished = {step["id"] for step in pending} | {step["part_of"] for step in pending if "part_of" in step}
    wave = [step for step in pending if "part_of" in step or unfinished.isdisjoint(step["needs"])]
    if wave:
        return [Send("worker", _assignment(state, step)) for step in wave]
    if state["draft"]:  # the Solver missed something, and the Planner knew no way to find it
        return after_draft(state)
    steps = planned(state["steps"])
    latest = [step for step in steps if step.get("further", 0) == steps[-1].get("further", 0)]
    return "plan" if state["may_replan"] and any(map(_found_nothing, latest)) else "solve"


def _found_nothing(step: Step) -> bool:
    """Whether the step calls for a new plan. An empty Grep does not: plans try several spellings at once."""
    return step["status"] == "error" or (step["status"] == "empty" and step["tool"] != "Grep")


def _assignment(state: AskState, step: Step) -> Assignment:
    is_part = "part_of" in step
    needed = [each for each in state["steps"] if each["id"] in step["needs"] and not is_part]
    return {
        "step": step,
        "values": {each["id"]: value_of(each, state) if step["tool"] == "LLM" else each["output"] for each in needed},
        "passages": state["evidence"][step["part_of"]][slice(*step["part"])] if is_part else [],
        "question": state["question"],
        "conversation": earlier_messages(state, CONVERSATION_TOKENS) if is_part else "",
        "docs": state["docs"],
        "search": state["search"],
        "settings": state["settings"],
    }


def _divided(state: AskState, whole: int, part: int) -> list[Step]:
    """Return new steps that read the longest texts in parts, until the rest fits the Solver's window."""
    names = DocumentNames(state["docs"])
    reads = [step for step in state["steps"] if step.get("whole") and not parts_of(step, state)]
    others = [
        each for step in state["steps"] if not step.get("whole") for each in state["evidence"].get(step["id"], [])
    ]
    whole -= min(names.size(others), whole // 4)

    def size(steps: list[Step]) -> int:
        passages = {(each["location"], each["text"]): each for step in steps for each in state["evidence"][step["id"]]}
        return names.size(passages.values())

    reads.sort(key=lambda step: size([step]))
    numbered = sum("part_of" in step for step in state["steps"])
    changed: list[Step] = []
    while reads and size(reads) > whole:
        step = reads.pop()
        passages = state["evidence"][step["id"]]
        cuts = even_parts([names.size([passage]) for passage in passages], part)
        if len(cuts) > MOST_PARTS:
            too_long = f"That needs {len(cuts):,} parts, and the limit is {MOST_PARTS}. Read less, or use Search."
            changed.append({**step, "status": "error", "output": too_long, "whole": False})
            continue
        for start, end in cuts:
            numbered += 1
            place = names.stretch(passages[start], passages[end - 1])
            own: Step = {**new_step(f"R{numbered}", "Read", place), "needs": [step["id"]], "part_of": step["id"]}
            changed.append({**own, "part": [start, end], "further": step.get("further", 0)})
    return changed

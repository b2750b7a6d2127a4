"""The Planner: one call for the plan, and further ones while evidence is missing."""

import json
from collections.abc import Sequence

from langgraph.runtime import Runtime

from tercet.errors import BadReply, InputError
from tercet.models.messages import Message, clip, tokens
from tercet.models.replies import find_json
from tercet.nodes.rewoo.conversation import request_of
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskState
from tercet.plans.reading import ON_DOCUMENTS, next_number, plan_schema, read_plan, tool_names, workable
from tercet.plans.steps import Step, new_step, planned, write_plan, written_by_user
from tercet.prompts import prompt
from tercet.retrieval.passages import Passage
from tercet.retrieval.search.index import Index
from tercet.retrieval.search.names import DocumentNames
from tercet.retrieval.tables import describe
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update
from tercet.tools.toolset import Tool

PLANNER = Speaker("Planner", hidden=True)
MOST_PLANS = 3  # for one question
MODEL_STEPS = 24  # the schema's bound, which ends a run-on list
LISTING_TOKENS = 3000  # for the names of the documents
FEW_DOCUMENTS = 30  # up to this many are listed with their first words
TABLE_CHARACTERS = 12_000


def plan(state: AskState, runtime: Runtime[Caller[Options]], example: str = "") -> Update:
    """Add the steps of the user's plan, or of the model's, to the state."""
    caller = runtime.context
    tools, done = offered_tools(state, caller), state["steps"]
    if state["plan"]:
        try:
            return {"steps": written_by_user(read_plan(state["plan"], tools)), "may_replan": False}
        except BadReply as error:  # some tools are known only now
            raise InputError(f"The plan cannot be run: {error}") from None

    may_be_empty = bool(done or state["carried"])

    def fit(room: int) -> list[Message]:
        instructions = f"{_instructions(state, caller, tools, room)}\n{example}".strip()
        return [Message("system", instructions), Message("user", planning_request(state, room))]

    def read(reply: str) -> tuple[list[Step], object]:
        form = find_json(reply)
        steps = workable(read_plan(reply, tools, done, optional=may_be_empty), done)
        return steps, form.get("exhaustive") if isinstance(form, dict) else None

    update: Update = {"plans": state["plans"] + 1}
    try:
        steps, exhaustive = caller.decide(PLANNER, fit, read, plan_schema(tools, int(not may_be_empty), MODEL_STEPS))
    except Unusable as error:
        update["notes"] = [*state["notes"], f"The model gave no usable {'further plan' if done else 'plan'}: {error}"]
        steps, exhaustive = [] if done else [{**new_step("E1", tools[0], state["question"]), "needs": []}], None
    if isinstance(exhaustive, bool) and not state["exhaustive"]:
        update["exhaustive"] = exhaustive
    gave_up = not steps and state["plans"] > 0
    update["may_replan"] = update["plans"] < MOST_PLANS and not gave_up
    return update | {"evidence": _reuse(steps, state), "steps": steps}


def offered_tools(state: AskState, caller: Caller[Options]) -> list[str]:
    library = open_library(state["docs"], caller)
    searches = bool(state["search"]) or not library.is_empty
    return tool_names(searches, bool(library.index), bool(library.tables), caller.options.toolset(caller).tools)


def planning_request(state: AskState, room: int) -> str:
    """Return the question, with the conversation and with what is known so far."""
    parts = [request_of(state, room // 6)]
    if state["carried"]:
        held = "\n".join(f"- {source['title']}: {source['text'][:200]}" for source in state["carried"])
        parts.insert(0, prompt("rewoo.carried", sources=clip(held, room // 8)))
    if state["plans"]:
        steps = planned(state["steps"])
        ran = "\n".join(f"{write_plan([step])} -> {_outcome(step, room // 4 // len(steps))}" for step in steps)
        missing = prompt("rewoo.solver_misses", missing=state["missing"]) if state["missing"] else ""
        parts.append(prompt("rewoo.replan", steps=ran or "none", missing=missing, next=next_number(steps)))
    return clip("\n\n".join(parts), room // 2)


def _outcome(step: Step, room: int) -> str:
    """Return a step's result or error. The planner can mend a query or arguments only if it sees what was wrong."""
    output = clip(step["output"], min(max(room, 100), LISTING_TOKENS))
    return {"ok": output, "error": f"failed: {output}"}.get(step["status"], "nothing")


def _reuse(steps: list[Step], state: AskState) -> dict[str, list[Passage]]:
    """Finish each search that the previous question made too, if its passages still stand. Gives those passages."""
    earlier = state["exchanges"][-1]["steps"] if state["exchanges"] else []
    answered = {
        step["input"].casefold(): step for step in earlier if (step["tool"], step["status"]) == ("Search", "ok")
    }
    evidence: dict[str, list[Passage]] = {}
    for step in steps:
        same = answered.get(step["input"].casefold()) if step["tool"] == "Search" else None
        if same and not step["needs"]:
            passages: list[Passage] = [source for source in state["carried"] if same["id"] in source["steps"]]
            if passages:
                step["status"], step["output"] = "ok", same["output"]
                evidence[step["id"]] = passages
    return evidence


def _instructions(state: AskState, caller: Caller[Options], tools: Sequence[str], room: int) -> str:
    library = open_library(state["docs"], caller)
    places = ["the user's documents"] * (not library.is_empty) + ["the web"] * bool(state["search"])
    described = {name: prompt(f"rewoo.{name.lower()}_tool") for name in ("LLM", "Calculator", *ON_DOCUMENTS)}
    described["Search"] = prompt("rewoo.search_tool", where=" and ".join(places))
    if library.tables:
        columns = describe(library.tables, state["question"], min(room * 2 // 3, TABLE_CHARACTERS))
        described["SQL"] = prompt("rewoo.sql_tool", tables=columns)
    described |= {name: _described(tool) for name, tool in caller.options.toolset(caller).tools.items()}
    instructions = prompt("rewoo.planner", tools="\n".join(f"- {name}: {described[name]}" for name in tools))
    if not library.index:
        return instructions
    return f"{instructions}\n\n{_listing(library.index, DocumentNames(state['docs']), min(room // 8, LISTING_TOKENS))}"


def _listing(index: Index, names: DocumentNames, room: int) -> str:
    """The documents' names and lengths, as many as fit."""
    lengths = index.lengths()
    lines: list[str] = []
    for path, length in lengths.items():
        line = f"- {names.of(path)} ({_words(length):,} words)"
        if len(lengths) <= min(FEW_DOCUMENTS, room // 60):
            line += prompt("rewoo.opening", text=" ".join(index.opening(path).split())[:80])
        room -= tokens(line)
        if room < 0:
            lines.append(prompt("rewoo.more_documents", count=len(lengths) - len(lines)))
            break
        lines.append(line)
    return prompt("rewoo.documents", words=_words(sum(lengths.values())), documents="\n".join(lines))


def _words(characters: int) -> int:
    return characters // 6 + 1


def _described(tool: Tool) -> str:
    properties = tool.parameters.get("properties", {})
    if len(properties) == 1 and next(iter(properties.values())).get("type", "string") == "string":
        return tool.description
    shown = {key: tool.parameters[key] for key in ("properties", "required", "$defs") if key in tool.parameters}
    return prompt("rewoo.typed_tool", description=tool.description, schema=json.dumps(shown, ensure_ascii=False))

"""The planner: one call for the plan, and at most one more when evidence is missing."""

import json
from pathlib import Path

from langgraph.runtime import Runtime

from tercet.errors import BadReply, InputError
from tercet.models.messages import Message, clip
from tercet.nodes.rewoo.conversation import last_exchange, recalled
from tercet.nodes.rewoo.library import open_library
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.state import AskState
from tercet.nodes.rewoo.workers import READER
from tercet.plans.reading import plan_schema, read_plan, tool_names
from tercet.plans.steps import Step, as_users, new_step, write_plan
from tercet.prompts import prompt
from tercet.retrieval.parts import TOO_LONG, files_to_read, parts_to_read
from tercet.retrieval.passages import Passage
from tercet.retrieval.requests import needs_every_row, wants_summary
from tercet.retrieval.search.library import Library
from tercet.retrieval.tables import Table, describe, identifier, may_bear_on
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.runtime.node import Update, journaled
from tercet.tools.toolset import Tool

PLANNER = Speaker("Planner")
MOST_PLANS = 2
MODEL_STEPS = 24  # the schema's bound, which ends a run-on list
NAMED_FILES = 5
TABLE_CHARACTERS = 12_000


@journaled("plan")
def plan(state: AskState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    library = open_library(state["docs"], caller)
    tools = offered_tools(state, caller)
    if state["plan"]:
        try:
            return {"steps": as_users(read_plan(state["plan"], tools)), "plans": MOST_PLANS}  # it is never added to
        except BadReply as error:  # an MCP server's tools are known only now
            raise InputError(f"The plan cannot be run: {error}") from None
    update: Update = {"plans": state["plans"] + 1}
    parts: list[Passage] = []
    if library.index and not state["steps"] and wants_summary(state["question"]):
        paths, files = files_to_read(state["question"], library.index), len(library.index.lengths())
        parts = parts_to_read(paths, library.index, caller.room(READER))
        if parts and len(paths) < files:
            note = f"Read {len(paths):,} of the {files:,} files: those that are named, or that mention the topic."
            update["notes"] = [*state["notes"], note]
        update["gaps"] = [] if parts else [TOO_LONG]
    reads: list[Step] = [
        {**new_step(f"R{number}", "Read", part["location"]), "needs": []} for number, part in enumerate(parts, 1)
    ]
    evidence = {step["id"]: [part] for step, part in zip(reads, parts, strict=True)}

    # A small model copies the example's steps, and answers as well from one search at a fraction of the cost.
    only_searches = "Search" in tools and not (caller.options.tools.tools or caller.options.servers)
    if only_searches and not caller.profile(PLANNER).plans and not state["review_plan"]:
        if not reads and _tables_in_question(state, library):
            tools = ["SQL"]
        else:
            steps = reads or [_search_for_question(state)]
            return update | {"steps": steps, "evidence": evidence, "plans": MOST_PLANS}
    try:
        steps = _ask_for_plan(state, caller, tools)
    except Unusable as error:
        which = "further plan" if state["steps"] else "plan"
        update["notes"] = [*update.get("notes", state["notes"]), f"The model gave no usable {which}: {error}"]
        fallback = "LLM" if tools[0] == "LLM" else "Search"
        steps = [] if state["steps"] else [{**new_step("E1", fallback, state["question"]), "needs": []}]
    return update | {"steps": reads + steps, "evidence": evidence | _reuse(steps, state)}


def offered_tools(state: AskState, caller: Caller[Options]) -> list[str]:
    library = open_library(state["docs"], caller)
    searches = bool(state["search"]) or not library.is_empty
    return tool_names(
        searches, bool(library.tables), caller.options.tools.with_servers(caller.options.servers, caller).tools
    )


def _tables_in_question(state: AskState, library: Library) -> list[Table]:
    """The tables whose rows match a question that counts, lists or compares."""
    if not library.tables or not needs_every_row(state["question"]):
        return []
    names = {passage.get("table") for passage in library.search(state["question"], 2, last_exchange(state))}
    return [table for table in library.tables if table["name"] in names and may_bear_on(table, state["question"])]


def _search_for_question(state: AskState) -> Step:
    query = f"{state['question']} {last_exchange(state)}".strip()
    return {**new_step("E1", "Search", query), "needs": [], "retrieves_only": True}


def _ask_for_plan(state: AskState, caller: Caller[Options], tools: list[str]) -> list[Step]:
    done = state["steps"]
    request = prompt("rewoo.question", question=state["question"])
    if done:
        planned = [step for step in done if step["tool"] != "Read"]
        following = max(int(step["id"][1:]) for step in planned) + 1
        ran = "\n".join(f"{write_plan([step])} -> {_outcome(step)}" for step in planned)
        request = prompt("rewoo.replan", question=state["question"], steps=ran, next=following)
    optional = bool(state["carried"]) and not done and tools != ["SQL"]
    if optional:
        held = "\n".join(f"- {source['title']}: {source['text'][:200]}" for source in state["carried"])
        request = f"{prompt('rewoo.carried', sources=held)}\n\n{request}"

    def fit(room: int) -> list[Message]:
        asked = recalled(state, room // 6) + clip(request, room // 2)
        return [Message("system", _instructions(state, caller, tools, room)), Message("user", asked)]

    schema = plan_schema(tools, 0 if optional else 1, 1 if tools == ["SQL"] else MODEL_STEPS)
    allowed = offered_tools(state, caller)
    return caller.decide(PLANNER, fit, lambda reply: read_plan(reply, allowed, done, optional=optional), schema)


def _outcome(step: Step) -> str:
    """The planner can mend a query or a tool's arguments only if it sees what was wrong."""
    if step["status"] == "ok":
        return clip(step["output"], 300)
    return f"failed: {clip(step['output'], 300)}" if step["status"] == "error" else "nothing"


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


def _instructions(state: AskState, caller: Caller[Options], tools: list[str], room: int) -> str:
    library = open_library(state["docs"], caller)
    described = {
        "Search": prompt("rewoo.search_tool", where=_places(library, state)),
        "LLM": prompt("rewoo.llm_tool"),
        "Calculator": prompt("rewoo.calculator_tool"),
    }
    tables = _tables_in_question(state, library) if tools == ["SQL"] else library.tables
    if tables:
        columns = describe(tables, state["question"], min(room, TABLE_CHARACTERS))
        described["SQL"] = prompt("rewoo.sql_tool", tables=columns)
    for name, tool in caller.options.tools.with_servers(caller.options.servers, caller).tools.items():
        described[name] = _described(tool)
    listed = "\n".join(f"- {name}: {described[name]}" for name in tools)
    table = json.dumps(identifier(tables[0]["name"]), ensure_ascii=False)[1:-1] if tables else ""
    return f"{prompt('rewoo.planner', tools=listed)} {prompt(_example(state, caller, tools), table=table)}"


def _places(library: Library, state: AskState) -> str:
    places = []
    if library.index:
        names = [Path(path).name for path in library.index.lengths()]
        more = ", ..." if len(names) > NAMED_FILES else ""
        places.append(f"the user's documents ({', '.join(names[:NAMED_FILES])}{more})")
    elif library.retriever:
        places.append("the user's documents")
    if state["search"]:
        places.append("the web")
    return " and ".join(places)


def _described(tool: Tool) -> str:
    properties = tool.parameters.get("properties", {})
    if len(properties) == 1 and next(iter(properties.values())).get("type", "string") == "string":
        return tool.description
    shown = {key: tool.parameters[key] for key in ("properties", "required", "$defs") if key in tool.parameters}
    return prompt("rewoo.typed_tool", description=tool.description, schema=json.dumps(shown, ensure_ascii=False))


def _example(state: AskState, caller: Caller, tools: list[str]) -> str:
    if not caller.profile(PLANNER).worked_examples:
        return "rewoo.plan_form"
    if tools == ["SQL"]:
        return "rewoo.example_sql"
    if "Search" not in tools:
        return "rewoo.example_plain"
    return "rewoo.example_summary" if wants_summary(state["question"]) else "rewoo.example_search"

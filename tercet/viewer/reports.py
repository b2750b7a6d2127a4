"""Everything that the page shows of one run, as JSON."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any

from tercet.checkpoints import Run
from tercet.errors import InputError
from tercet.files import numbered_lines, read_config
from tercet.graphs import chatchain
from tercet.models import usage
from tercet.nodes.chatchain.company import FILES, Company, Step, load_company
from tercet.nodes.chatchain.records import CALLS, LOG, SUMMARY
from tercet.nodes.chatchain.state import history
from tercet.runs.batch import MAX_BATCH_BYTES
from tercet.runs.local import Local
from tercet.runs.views import view_of
from tercet.runtime.records import Call
from tercet.runtime.workflow import Workflow
from tercet.viewer.markup import code, diff, markdown

Report = dict[str, Any]
Card = dict[str, Any]  # a turn, with what the page adds to it
_SHOWN = ("stop_reason", "verdict", "report", "loops", "notes", "steps", "sources", "timings", "basis")
_NODES = {"Task": "Start", "summary": "summarize", "chat": "agent"}


def run_report(local: Local, run: Run) -> Report:
    state = local.state(run)
    pause = local.result(run).get("interrupt", {}) if run["status"] == "waiting" else {}
    return _report(run, state, local.store.calls(run["run"]), local.reader(run)) | {"question": pause.get("question")}


def folder_report(folder: Path) -> Report:
    def record(name: str) -> Path:
        moved = folder / f"tercet-{name}"  # where it goes if the project has a file of that name
        return moved if moved.exists() else folder / name

    if not record(LOG).is_file():
        raise InputError(f"{folder} has no {LOG}. Name a folder that `tercet build` made.")
    try:
        turns, calls = (
            [json.loads(line) for _, line in numbered_lines(record(name), MAX_BATCH_BYTES)] for name in (LOG, CALLS)
        )
        company = load_company(
            {name: read_config(record(name)) for name in FILES} if record(FILES[0]).exists() else "default"
        )
        state = {**read_config(record(SUMMARY)), "dialogue": turns, "company": company.configs}
        run = {"run": folder.resolve().name, "workflow": "build", "task": state["task"], "status": "done"}
        return _report(run, state, calls, chatchain.build_graph(company=company.configs))
    except (json.JSONDecodeError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The log in {folder} is damaged ({error}).") from None


def company_report(name: str) -> Report:
    configs = load_company(name).configs
    run = {"run": Path(name).name, "workflow": "build", "task": f"The company {name}", "status": "not run"}
    return _report(run, {"company": configs}, [], chatchain.build_graph(company=configs))


def _report(run: Mapping[str, Any], state: Mapping[str, Any], calls: Sequence[Call], graph: Workflow) -> Report:
    turns = _with_calls(view_of(run["workflow"]).turns(state), calls)
    before: dict[str, str] = {}
    for turn, files in list(history(turns)):
        turn["node"] = "person" if turn.get("by_person") else _NODES.get(turn["phase"], turn["phase"])
        turn["html"] = f"<pre>{code(turn['text'], 'text')}</pre>" if turn.get("plain") else markdown(turn["text"])
        turn["files"] = {
            name: {
                "html": None if text is None else code(text, name.rpartition(".")[2]),
                "diff": diff(before.get(name), text) if name in before else None,
            }
            for name, text in turn.get("files", {}).items()
        }
        before = files
    if run["workflow"] == "chat" and turns:
        turns[0]["node"] = "start"
    return {
        "run": run,
        "turns": turns,
        "calls": {call["id"]: call for call in calls},
        "usage": reduce(usage.add, map(usage.of_call, calls), usage.NOTHING)
        if calls
        else state.get("usage") or usage.NOTHING,
        "graph": _drawing(graph),
        "chain": _chain(load_company(state["company"])) if state.get("company") else [],
        **{key: state[key] for key in _SHOWN if key in state},
    }


def _with_calls(given: Sequence[Mapping[str, Any]], calls: Sequence[Call]) -> list[Card]:
    """Copies of the turns, each with the calls that made it. Calls whose node is still at work become turns too."""
    turns: list[Card] = [{**turn, "calls": []} for turn in given]
    last_calls = {turn["call"]: turn for turn in turns if "call" in turn}
    named = {turn.get("id", turn["phase"]): turn for turn in turns if "at" not in turn}
    loose: list[Call] = []
    for call in calls:
        if turn := named.get(call["phase"] if call["phase"] == "summary" else call.get("about", call["phase"])):
            turn["calls"].append(call["id"])
            continue
        loose.append(call)
        if turn := last_calls.get(call["id"]):
            turn["calls"], loose = [each["id"] for each in loose], []
    return turns + [
        {"phase": call["phase"], "agent": call["agent"], "text": call["reply"], "calls": [call["id"]]} for call in loose
    ]


def _drawing(graph: Workflow) -> dict[str, Any]:
    builder = graph.builder
    edges = [[source, target, False] for source, target in sorted(builder.edges)]
    for source, branches in builder.branches.items():
        edges += [[source, target, True] for branch in branches.values() for target in (branch.ends or {}).values()]
    return {"nodes": list(builder.nodes), "edges": [edge for edge in edges if set(edge[:2]) <= builder.nodes.keys()]}


def _chain(company: Company) -> list[dict[str, Any]]:
    def described(step: Step) -> dict[str, Any]:
        if step.Composition:
            return {"phase": step.phase, "cycles": step.cycleNum, "steps": list(map(described, step.Composition))}
        phase = company.phases[step.phase]
        roles = {"instructor": phase.user_role_name, "assistant": phase.assistant_role_name}
        return {"phase": step.phase, **roles, "prompt": "\n\n".join(phase.phase_prompt)}

    return list(map(described, company.switches.chain))

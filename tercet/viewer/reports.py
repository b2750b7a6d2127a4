"""Everything that the page shows of one run, as JSON."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from tercet import compat
from tercet.checkpoints import Run
from tercet.checkpoints.migrations import build_record
from tercet.checkpoints.records import Call
from tercet.errors import InputError
from tercet.files import numbered_lines, read_config
from tercet.graphs import chatchain
from tercet.models.usage import NOTHING, Usage, add, of_calls
from tercet.nodes.chatchain.company import FILES, load_company
from tercet.nodes.chatchain.records import CALLS, LOG, SUMMARY
from tercet.runs.batch import MAX_BATCH_BYTES
from tercet.runs.local import Local
from tercet.runs.views import view_of
from tercet.runtime.workflow import Workflow
from tercet.viewer.cards import Card, cards_of, exact, rendered
from tercet.viewer.changes import Texts, follow_files
from tercet.viewer.chat import Change, MadeFile, changes_of, first_values, made_files
from tercet.viewer.company import Outline, outline
from tercet.viewer.markup import markdown
from tercet.viewer.sharing import scrubber
from tercet.viewer.unfinished import pause_of, turns_under_way

COMPARED = 50  # turns of a fork and of its parent, from where they part


class Drawing(TypedDict):
    nodes: list[str]
    edges: list[tuple[str, str, bool]]  # from, to, and whether it is conditional


class Parent(TypedDict):
    run: Mapping[str, Any]  # with its stop reason and its model
    shared: int  # the turns that both have
    count: int
    theirs: list[Card]
    ours: list[Card]
    texts: Texts


class Report(TypedDict):
    run: Mapping[str, Any]
    title: str
    turns: list[Card]
    count: int  # of all turns: a server may send only some
    calls: dict[str, Call]
    owners: dict[str, int]  # the turn that each call went into
    pending: list[Card]  # finished calls whose step has no turn yet, and then the turns under way
    usage: Usage
    agents: list[str]
    graph: Drawing
    stop_reason: str
    verdict: str
    notes: list[str]
    model: str  # that the run goes on with
    folder: NotRequired[str]  # a build's own, or else the one that the run works in
    is_parents_folder: NotRequired[bool]  # a fork gets its own with its first step
    pause: NotRequired[dict[str, Any]]
    next: NotRequired[list[str]]  # the nodes that are running, or would run next
    parent: NotRequired[Parent]
    company: NotRequired[Outline]
    texts: NotRequired[Texts]
    source: NotRequired[bool]  # it changes an existing project
    original_folder: NotRequired[str]  # where `apply` makes the change
    summary: NotRequired[str]  # the programmer's, as HTML
    variables: NotRequired[list[Change]]
    aside: NotRequired[list[str]]  # files that are delivered and are no part of the change
    workspace: NotRequired[list[MadeFile]]


def run_report(local: Local, run: Run) -> Report:
    """Return the report for an exported page: whole, and with no absolute path and no secret."""
    return _rendered(read_run(local, run, shared=True))


def read_run(local: Local, run: Run, shared: bool = False, with_parent: bool = True) -> Report:
    """Return the run's report, with its turns not yet rendered. One to be `shared` has no paths or secrets."""
    state, calls = local.state(run), local.calls(run)
    turns, unfinished = view_of(run["workflow"]).turns(state), turns_under_way(local, run, state)
    options = local.store.options(run["run"]) or {}
    scrub = scrubber(state, [turns, unfinished, calls], options) if shared else lambda value: value
    shown = scrub(state)
    report = _report(scrub(run), shown, scrub(turns), scrub(calls), local.reader(run), scrub(unfinished))
    if not shared:
        report["folder"] = state.get("path") or options.get("folder", "")
        report["is_parents_folder"] = state.get("owner", run["run"]) != run["run"]
    if state.get("workspace"):
        report["workspace"] = made_files(state["workspace"], report["turns"], scrub)
    if state.get("context_variables"):
        first = scrub(first_values(local, run))
        report["variables"] = changes_of(first, shown["context_variables"], report["turns"])
    if run["status"] in ("waiting", "stopped"):
        report["pause"] = pause_of(scrub(local.result(run).get("interrupt", {})))
    if run["status"] != "done":
        report["next"] = _next_nodes(local, run)
    if run["forked_from"] and with_parent:
        with suppress(InputError):  # the parent was deleted
            report["parent"] = _comparison(report, read_run(local, local.find(run["forked_from"]), shared, False))
    return report


def folder_report(folder: Path) -> Report:
    if not build_record(folder, LOG).is_file():
        raise InputError(f"{folder} has no {LOG}. Name a folder that `tercet build` made.")
    try:
        turns, calls = (_entries(build_record(folder, name)) for name in (LOG, CALLS))
        configs = {
            name: read_config(build_record(folder, name)) for name in FILES if build_record(folder, name).exists()
        }
        company = load_company(configs or "default").configs
        state = {**read_config(build_record(folder, SUMMARY)), "company": company}
        status = "done" if state.get("verdict") else state.get("status") or "unfinished"
        run = {"run": state.get("run") or folder.resolve().name, "workflow": "build", "task": state["task"]}
        graph = chatchain.build_graph(company=company)
        return _rendered(_report(run | {"status": status}, state, turns, calls, graph))
    except (json.JSONDecodeError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"The log in {folder} is damaged ({error}).") from None


def company_report(name: str) -> Report:
    configs = load_company(name).configs
    title = Path(name).resolve().name
    run = {"run": title, "workflow": "build", "task": f"The company {title}", "status": "not run"}
    return _report(run, {"company": configs}, [], [], chatchain.build_graph(company=configs))


def _next_nodes(local: Local, run: Run) -> list[str]:
    latest = local.store.get_tuple({"configurable": {"thread_id": run["run"]}})
    return compat.next_nodes(latest.checkpoint) if latest else []


def _entries(path: Path) -> list[Any]:
    return [json.loads(line) for _, line in numbered_lines(path, MAX_BATCH_BYTES)]


def _rendered(report: Report) -> Report:
    return {**report, "turns": [rendered(card) for card in report["turns"]]}


def _report(
    run: Mapping[str, Any],
    state: Mapping[str, Any],
    turns: Sequence[Mapping[str, Any]],
    calls: Sequence[Call],
    graph: Workflow,
    unfinished: Sequence[Mapping[str, Any]] = (),
) -> Report:
    cards = cards_of(run["workflow"], [*turns, *unfinished], calls, done=run["status"] == "done")
    claimed = {call for card in cards for call in card["calls"]}
    cards, under_way = cards[: len(turns)], cards[len(turns) :]
    for card in under_way:
        del card["number"]
    owners = {call: card["number"] for card in cards for call in card["calls"]}
    report: Report = {
        "run": run,
        "title": (cards[0]["text"] if cards else "")[:500] or run["task"],
        "turns": cards,
        "count": len(cards),
        "calls": {call["id"]: _shown(call) for call in calls},
        "owners": owners,
        "pending": [*(_pending(call) for call in calls if call["id"] not in claimed), *map(rendered, under_way)],
        "usage": add(NOTHING, of_calls(calls)),
        "agents": list(dict.fromkeys(each["agent"] for each in (*turns, *unfinished, *calls))),
        "graph": _drawing(graph),
        "stop_reason": state.get("stop_reason") or "",
        "verdict": state.get("verdict") or "",
        "notes": state.get("notes") or [],
        "model": state.get("settings", {}).get("model") or (calls[-1]["model"] if calls else ""),
    }
    if run["workflow"] == "build":
        company = load_company(state["company"] or "default")
        if report["verdict"] and cards:  # the last turn delivers, and only the final report has screenshots
            cards[-1]["report"] = state["report"]
        report["texts"] = follow_files(cards, company)
        report["company"] = outline(company, state, cards)
        report["source"] = bool(state.get("source") or (cards and cards[0]["files"]))
        report["original_folder"] = state.get("source") or ""
        report["summary"] = markdown(state.get("summary") or "") if report["verdict"] else ""
        report["aside"] = _aside(cards, state.get("changed"))
    return report


def _aside(cards: Sequence[Card], changed: Mapping[str, str] | None) -> list[str]:
    """Return the added files that are delivered beside the change, such as a manual."""
    trunk = [card["files"] | card.get("rebased", {}) for card in cards if "candidate" not in card]
    final = {name: file for files in trunk for name, file in files.items()}
    added = [name for name, file in final.items() if file["text"] and not file["original"]]
    return [] if changed is None else [name for name in added if name not in changed]


def _shown(call: Call) -> Call:
    return {**call, "tool_calls": exact(call["tool_calls"])} if "tool_calls" in call else call


def _pending(call: Call) -> Card:
    return rendered({"phase": call["phase"], "agent": call["agent"], "text": call["reply"], "calls": [call["id"]]})


def _drawing(graph: Workflow) -> Drawing:
    builder = graph.builder
    edges = [(source, target, False) for source, target in sorted(builder.edges)]
    for source, branches in builder.branches.items():
        edges += [(source, target, True) for branch in branches.values() for target in (branch.ends or {}).values()]
    return {"nodes": list(builder.nodes), "edges": [edge for edge in edges if set(edge[:2]) <= builder.nodes.keys()]}


def _comparison(fork: Report, parent: Report) -> Parent:
    shared = 0
    for ours, theirs in zip(fork["turns"], parent["turns"], strict=False):
        if any(ours.get(key) != theirs.get(key) for key in ("agent", "text", "calls")):
            break
        shared += 1
    compared = slice(shared, shared + COMPARED)
    return {
        "run": {**parent["run"], "stop_reason": parent["stop_reason"], "model": parent["model"]},
        "shared": shared,
        "count": parent["count"],
        "theirs": [rendered(card) for card in parent["turns"][compared]],
        "ours": [rendered(card) for card in fork["turns"][compared]],
        "texts": parent.get("texts", {}),
    }

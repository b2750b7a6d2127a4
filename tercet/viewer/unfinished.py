"""What a run is in the middle of: the turns that are under way, and the question that it waits on."""

import json
from collections.abc import Mapping
from typing import Any

from langgraph.types import StateSnapshot

from tercet.agent.history import pending
from tercet.checkpoints import Run
from tercet.runs.local import Local
from tercet.runs.views import chat
from tercet.viewer.cards import exact

_PAUSE_KEYS = ("kind", "question", "agent", "options", "calls", "plan", "limit", "max_calls", "max_tokens")


def turns_under_way(local: Local, run: Run, state: Mapping[str, Any]) -> list[Any]:
    """Return a programmer's next call, or each speaker's turn with the results that its tools have given so far."""
    if run["status"] == "done" or not state.get("turn"):
        return []
    if run["workflow"] == "build":
        who = {"phase": state["turn"]["node"], "agent": state["turn"]["agent"], "call": state["turn"].get("call")}
        who["round"] = state["loop"].get("round", 0)
        calls = [] if run["status"] == "waiting" else pending(state["history"])[:1]  # its question has a form
        return [{**who, "text": "", "tool": call["name"], "args": call["args"]} for call in calls]
    turns = chat.under_way(state)
    if not any("inner" in turn for turn in turns):
        return turns
    return _with_teams(local.reader(run).get_state({"configurable": {"thread_id": run["run"]}}, subgraphs=True))


def _with_teams(snapshot: StateSnapshot) -> list[Any]:
    """Return the turns under way, each inner team's with the messages that its own checkpoints hold so far."""
    turns: list[Any] = chat.under_way(snapshot.values)
    tasks = [task for task in snapshot.tasks if task.name == "subteam" and task.result is None]
    for turn, task in zip([turn for turn in turns if turn.get("inner") == []], tasks, strict=False):
        if isinstance(task.state, StateSnapshot):
            turn["inner"] = [*chat.turns(task.state.values)[1:], *_with_teams(task.state)]
    return turns


def pause_of(interrupt: Mapping[str, Any]) -> dict[str, Any]:
    """Return the question for the page. A call to approve also has its arguments as texts that a person edits."""
    pause = {key: interrupt[key] for key in _PAUSE_KEYS if key in interrupt}
    if "calls" in pause:
        pause["calls"] = [exact(call) | {"fields": _fields(call["args"])} for call in pause["calls"]]
    return pause


def _fields(arguments: Mapping[str, Any]) -> list[dict[str, Any]]:
    def field(name: str, value: Any) -> dict[str, Any]:
        is_text = isinstance(value, str) and "\r" not in value  # a browser would make that a line feed
        return {"name": name, "text": value if is_text else json.dumps(value, ensure_ascii=False), "json": not is_text}

    return [field(*each) for each in arguments.items()]

"""A chat as people see it."""

import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, cast

from tercet.checkpoints.records import Call
from tercet.nodes.chat.model_turn import uses_in
from tercet.nodes.chat.thread import next_id, number_of
from tercet.runs.views import Export, State, Turn
from tercet.teams.messages import ChatMessage, text_of

_DETAILS = ("chosen_by", "by_person", "tool_uses", "sources", "handoff", "data", "cut", "files", "stopped", "reply_to")


def turns(state: State) -> list[Turn]:
    messages, summaries = state.get("messages", []), dict(state.get("progress", {}).get("summaries", {}))
    if messages and state.get("summary"):
        summaries[messages[-1]["id"]] = state["summary"]
    shown: list[Turn] = []
    for message in messages:
        notes = [each["content"] for each in state.get("steps", {}).get(message["id"], []) if each["role"] == "note"]
        more: Any = {"id": number_of(message["id"])} | ({"compactions": notes} if notes else {})
        shown.append(_turn(message) | more)
        if message["id"] in summaries:
            shown.append({"phase": "summary", "agent": "Summary", "text": summaries[message["id"]]})
    return shown


def under_way(state: State) -> list[Turn]:
    """Return the turns that are not messages yet. A call that has not finished has no result."""
    turn = state.get("turn", {})
    return [shown for each in turn.get("speakers", {"": turn}).values() if (shown := _unfinished(each, state))]


def _unfinished(turn: State, state: State) -> Any:
    """None for a turn that has nothing to show but its call in flight."""
    if "reply" in turn:  # it waits for the others of its round
        return _turn(turn["reply"]) | {"id": number_of(turn["reply"]["id"])}
    history = [*turn.get("migrated", []), *state["steps"].get(turn.get("id"), [])]
    calls = list(turn.get("calls", []))
    if calls and history and history[-1]["content"]:
        calls[0] = calls[0] | {"said": history[-1]["content"]}
    details: dict[str, Any] = {"tool_uses": [*uses_in(history), *calls]}
    if turn.get("next") == "subteam":
        details["inner"] = []
    if "place" in turn:
        details["reply_to"] = state["messages"][-1]["id"]
    if details == {"tool_uses": []}:
        return None
    name = turn.get("id") or next_id(state["messages"], place=turn.get("place", 0))
    return {"phase": "chat", "agent": turn["speaker"], "text": "", "id": number_of(name), **details}


def _turn(message: ChatMessage) -> Turn:
    details = {key: value for key, value in message.items() if key in _DETAILS}
    if "files" in message:  # an executor's output
        details["plain"] = True
    if "deliberation" in message:
        details["inner"] = [_turn(cast(ChatMessage, each)) for each in message["deliberation"]]
    return cast(Turn, {"phase": "chat", "agent": message["name"], "text": text_of(message), **details})


def export(state: State, calls: Sequence[Call]) -> Export:
    files = {name: b64decode(data) for name, data in state.get("workspace", {}).items()}
    name = "messages.json"
    while name in files:
        name = f"chat-{name}"
    transcript = json.dumps(state.get("messages", []), indent=2, ensure_ascii=False) + "\n"
    return {"files": files | {name: transcript.encode()}, "records": {}}


def follow_up(state: State, text: str) -> dict[str, Any]:
    """A graph that was built with its team takes none as input."""
    return {"message": text} if state.get("built_with_team") else {"message": text, "team": state["team"]}

"""A chat as people see it."""

import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, cast

from tercet.checkpoints.records import Call
from tercet.nodes.chat.thread import number_of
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

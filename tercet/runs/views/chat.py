"""A chat as people see it."""

import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any, cast

from tercet.runs.views import Export, State, Turn
from tercet.runtime.records import Call


def turns(state: State) -> list[Turn]:
    turns = []
    for message in state.get("messages", []):
        details = {key: message[key] for key in ("id", "chosen_by", "tool_uses", "by_person") if key in message}
        turns.append(cast(Turn, {"phase": "chat", "agent": message["name"], "text": message["content"], **details}))
    if state.get("summary"):
        turns.append({"phase": "summary", "agent": "Summary", "text": state["summary"]})
    return turns


def export(state: State, calls: Sequence[Call]) -> Export:
    files = {name: b64decode(data) for name, data in state.get("workspace", {}).items()}
    transcript = json.dumps(state.get("messages", []), indent=2, ensure_ascii=False) + "\n"
    return {"files": files | {"messages.json": transcript.encode()}, "records": {}}


def follow_up(state: State, text: str) -> dict[str, Any]:
    """A graph that was built with its team takes none as input."""
    return {"message": text} if state.get("built_with_team") else {"message": text, "team": state["team"]}

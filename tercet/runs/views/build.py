"""A build as people see it."""

from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from tercet.nodes.chatchain.delivery import records
from tercet.runs.views import Export, State, Turn
from tercet.runtime.records import Call


def turns(state: State) -> list[Turn]:
    return list(state.get("dialogue", []))


def export(state: State, calls: Sequence[Call]) -> Export:
    if not state.get("dialogue"):
        return {"files": {}, "records": {}}
    files = {name: b64decode(data) for name, data in state.get("assets", {}).items()}
    files |= {name: text.encode() for name, text in state["files"].items()}
    return {"files": files, "records": records(state, state.get("company", {}), [dict(call) for call in calls])}


def follow_up(state: State, text: str) -> dict[str, Any]:
    return {"task": text, "name": state["name"], "org": state["org"], "source": state["path"]}

"""A build as people see it."""

from base64 import b64decode
from collections.abc import Sequence
from stat import S_IFLNK, S_IFREG
from typing import Any, cast

from tercet.checkpoints.records import Call
from tercet.nodes.chatchain import records
from tercet.nodes.chatchain.state import BuildState, Turn, working
from tercet.runs.views import Export, State


def turns(state: State) -> list[Turn]:
    return records.turns(state)


def export(state: State, calls: Sequence[Call]) -> Export:
    if not state.get("dialogue"):
        return {"files": {}, "records": {}}
    project = working(state)
    files = {name: project.data(name) for name in project.names}
    modes = {name: project.mode(name) | (S_IFLNK if project.is_link(name) else S_IFREG) for name in files}
    files |= {name: b64decode(data) for name, data in records.screenshots(state["report"]).items()}
    texts = records.records(cast(BuildState, state), state["owner"], state.get("company", {}), calls, project.names)
    return {"files": files, "records": texts, "modes": modes}


def follow_up(state: State, text: str) -> dict[str, Any]:
    return {"task": text, "follow_up": True}

"""A chat's panels: how its shared values changed, and the files that its executor made."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NotRequired, TypedDict

from tercet.checkpoints import Run
from tercet.runs.local import Local
from tercet.viewer.cards import Card, exact
from tercet.viewer.markup import code_lines

MAX_PREVIEW = 2_000_000
# SVG is left out: like HTML, it is shown as its source.
_PICTURES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


class MadeFile(TypedDict):
    name: str
    size: int
    turns: list[int]  # those that wrote it
    picture: NotRequired[str]  # a data: address
    lines: NotRequired[list[str]]


class Change(TypedDict):
    turn: int
    by: str  # the agent and its tool, if a call of one is known to have made it
    values: dict[str, Any]


def first_values(local: Local, run: Run) -> dict[str, Any]:
    """Return the values that the chat began with: the team's, replaced by the input's."""
    thread: Any = {"configurable": {"thread_id": run["run"], "checkpoint_ns": ""}}
    started = list(local.reader(run).get_state_history(thread, filter={"step": 1}, limit=1))
    return dict(started[0].values.get("context_variables", {})) if started else {}


def changes_of(first: Mapping[str, Any], last: Mapping[str, Any], cards: Sequence[Card]) -> list[Change]:
    """Return the changes turn by turn. Any that no call made, such as a later input's, is put at the last turn."""
    changes: list[Change] = []
    known: dict[str, Any] = {}

    def note(turn: int, by: str, values: Mapping[str, Any]) -> None:
        if new := {name: value for name, value in values.items() if name not in known or known[name] != value}:
            changes.append({"turn": turn, "by": by, "values": exact(new)})
            known.update(new)

    def follow(turn: int, card: Card) -> None:
        for inner in card.get("inner", []):
            follow(turn, inner)
        for use in card.get("tool_uses", []):
            note(turn, f"{card['agent']}, with {use['name']}", use.get("variables", {}))

    note(1, "", first)
    for card in cards:
        follow(card["number"], card)
    note(len(cards), "", last)
    return changes


def made_files(workspace: Mapping[str, str], cards: Sequence[Card], shown: Callable[[str], str]) -> list[MadeFile]:
    """Return each file with its preview. `shown` turns a text into what the page may hold."""
    writers = [card for card in cards if card.get("files")]
    files = []
    for name, encoded in sorted(workspace.items()):
        data = b64decode(encoded)
        turns = [card["number"] for card in writers if name in card["files"]]
        file: MadeFile = {"name": name, "size": len(data), "turns": turns or [len(cards)]}
        picture = _PICTURES.get(PurePosixPath(name).suffix.lower())
        if len(data) <= MAX_PREVIEW and picture:
            file["picture"] = f"data:image/{picture};base64,{encoded}"
        elif len(data) <= MAX_PREVIEW and b"\0" not in data:
            file["lines"] = code_lines(shown(data.decode(errors="replace")), name)
        files.append(file)
    return files

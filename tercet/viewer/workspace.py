"""The files that a chat's executor made, as the page previews them."""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NotRequired, TypedDict

from tercet.viewer.cards import Card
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


def made_files(workspace: Mapping[str, str], cards: Sequence[Card], shown: Callable[[str], str]) -> list[MadeFile]:
    """`shown` gives a text as the page may hold it."""
    writers = [card for card in cards if card.get("files")] if workspace else []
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

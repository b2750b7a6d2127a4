"""The form of a line that deletes a file or a definition, or renames a file. No other prose does."""

import re
from collections.abc import Iterator

from tercet.project.edits import names
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import Block
from tercet.project.edits.operations import Delete, Edit, Rename

_DELETE = re.compile(r"(?:DELETE|Delete) (\S.*)")
_RENAME = re.compile(r"(?:RENAME|Rename) (\S.*) (?:TO|to) (\S.*)")
_DELETE_FROM = re.compile(r"DELETE ([\w$.]+) (?:FROM|from) (\S.*)")


def recognises(block: Block) -> bool:
    lines = [line for line in block.code.split("\n") if line.strip()]
    is_plain = block.language in ("", "text", "sh", "bash", "shell") and not block.stated_name()
    return is_plain and bool(lines) and all(line.startswith(("DELETE ", "RENAME ")) for line in lines)


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    return in_prose(block.code, draft)


def in_prose(prose: str, draft: Draft) -> Iterator[Edit]:
    for line in _lines(prose):
        renamed, deleted = _RENAME.fullmatch(line), _DELETE.fullmatch(line)
        if renamed and _is_file(renamed[1], draft) and _is_path(renamed[2], renamed[1]):
            yield Rename(renamed[1], renamed[2])
        elif deleted and _is_file(deleted[1], draft):
            yield Delete(deleted[1])


def deleted_definitions(blocks: list[Block], closing: str) -> Iterator[tuple[str, str]]:
    """The file and the definition of each line `DELETE name FROM path`."""
    for text in [*(block.prose for block in blocks), *(block.code for block in blocks if recognises(block)), closing]:
        yield from ((found[2], found[1]) for found in map(_DELETE_FROM.fullmatch, _lines(text)) if found)


def _lines(text: str) -> Iterator[str]:
    """Those that may be orders. A step in a list, or after a colon, is one only in capitals: it may be for a user."""
    is_step = False
    for line in filter(None, map(str.strip, text.split("\n"))):
        plain = line[: names.LONGEST_LABEL].replace("`", "").replace("**", "")
        if order := re.fullmatch(r"(?:[-*] |\d+\. )?((?:DELETE|RENAME) .*)", plain):
            yield order[1]
        elif not is_step:
            yield plain
        is_step = plain.endswith(":") or (is_step and plain.startswith(("Delete ", "Rename ")))


def _is_file(name: str, draft: Draft) -> bool:
    """`DELETE /todos/1` speaks of a route, and `Delete todos.json` below a program of a file that it will make."""
    if name in draft or draft.before.has(name):
        return True
    if not re.fullmatch(names.PATH, name) or not names.is_file_name(name):
        return False
    return not draft.blocks or any(f"/{other}".lower().endswith(f"/{name}".lower()) for other in draft)


def _is_path(name: str, old_name: str) -> bool:
    """Whether a new name is one, and not the rest of a sentence."""
    return bool(re.fullmatch(names.PATH, name.replace(" ", "_") if " " in old_name else name))

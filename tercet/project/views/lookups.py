"""A programmer's requests to see a file, a definition or the results of a search, before it edits."""

import re
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import TypedDict

from tercet.files import is_test
from tercet.project import symbols
from tercet.project.lines import lines_of
from tercet.project.views.excerpts import View, ViewBuilder

MAX_REQUESTS = 8
MAX_ANSWER = 5000  # tokens
MAX_HITS = 30

_REQUEST = re.compile(r"(READ|FILE|SYMBOL|SEARCH)\b:?\s*(\S.*)|(?i:(read|symbol|search)):\s*(\S.*)")
_RANGE = re.compile(r"(.+?)(?::|,? \(?lines? )\s*(\d{1,9})(?:\s*(?:-|–|to|:)\s*(\d{1,9}))?\)?")


class Request(TypedDict):
    kind: str  # read, symbol or search
    target: str


def read_requests(reply: str) -> list[Request]:
    """Return the requests in a reply: lines such as `READ a.py:120-180`, `SYMBOL Bank.take` and `SEARCH some text`."""
    requests: list[Request] = []
    for line in reply.split("\n"):
        found = _REQUEST.fullmatch(re.sub(r"^(\d+[.)]|[-*]) ", "", line[:300].strip()).replace("**", "").strip("`"))
        if not found:
            continue
        verb, target = (found[1] or found[3]).lower(), (found[2] or found[4]).strip()
        if len(target) > 2 and target[0] == target[-1] and target[0] in "\"'":
            target = target[1:-1]
        request = Request(kind="read" if verb == "file" else verb, target=target.strip("`"))
        if request["target"] and request not in requests:
            requests.append(request)
        if len(requests) == MAX_REQUESTS:
            break
    return requests


def answer(requests: Sequence[Request], project: Mapping[str, str], room: int) -> View:
    builder = ViewBuilder(project, min(room, MAX_ANSWER))
    for position, request in enumerate(requests):
        share = builder.left // (len(requests) - position)
        {"read": _read, "symbol": _symbol, "search": _search}[request["kind"]](builder, request["target"], share)
    return builder.view()


def mentions(project: Mapping[str, str], text: str, most: int) -> list[tuple[str, str]]:
    """The file and `name:line: text` of each line that has `text` in any letter case, source code first."""
    needle = text.lower()
    holders = [name for name in project if needle in project[name].lower()]
    found = []
    for name in sorted(holders, key=lambda name: (not symbols.is_code(name), is_test(name))):
        for number, line in enumerate(lines_of(project[name]), 1):
            at = line.lower().find(needle)
            if at >= 0:
                found.append((name, f"{name}:{number}: {line[max(at - 80, 0) : at + 120].strip()}"))
            if len(found) == most:
                return found
    return found


def _read(builder: ViewBuilder, target: str, room: int) -> None:
    ranged = None if target in builder.project else _RANGE.fullmatch(target)
    path = (ranged[1] if ranged else target).strip("`").replace("\\", "/").removeprefix("./")
    names = [path] if path in builder.project else [name for name in builder.project if f"/{name}".endswith(f"/{path}")]
    if len(names) != 1:
        inside = [name for name in builder.project if name.startswith(f"{path.rstrip('/')}/") or path == "."]
        near = names or inside or get_close_matches(path, builder.project, n=3)
        heading = f"{path} could be:" if near else f"The project has no text file {path}."
        builder.add_note([heading, *near[:100]], room)
        return
    name = names[0]
    if not ranged and builder.add_file(name, room):
        return
    length = len(lines_of(builder.project[name]))
    start, end = 0, length
    if ranged:
        first = max(int(ranged[2]) - 1, 0)
        start, end = (
            (first, min(int(ranged[3]), length)) if ranged[3] else (max(first - 20, 0), min(first + 40, length))
        )
    if start >= end:
        builder.add_note([f"{name} has {length} lines."], room)
        return
    used = builder.used
    _add_start(builder, name, start, end, room if ranged else room // 2)
    if not ranged:
        outline = [f"  {each.line + 1} {each.path}" for each in symbols.definitions(name, builder.project[name])]
        builder.add_note(
            [f"Lines where {name} defines something:", *outline] if outline else [], room + used - builder.used
        )


def _add_start(builder: ViewBuilder, name: str, start: int, end: int, room: int) -> None:
    """As many of the lines as fit, and how to get the others."""
    stop = end
    while stop > start and not builder.add_lines(name, range(start, stop), room - 40):
        stop = start + (stop - start) * 3 // 4
    if stop < end:
        builder.add_note([f"For more: READ {name}:{stop + 1}-{end}"], room)


def _symbol(builder: ViewBuilder, target: str, room: int) -> None:
    path = re.sub(r"^(def|class|function|func|fn) |\(.*", "", target).strip().replace("::", ".")
    word = path.rpartition(".")[2]
    holders = [name for name in builder.project if symbols.is_code(name) and word in builder.project[name]]
    defined = [
        (name, each)
        for name in sorted(holders, key=is_test)[:500]
        for each in symbols.definitions(name, builder.project[name])
        if each.name == word
    ]
    defined = [(name, each) for name, each in defined if f".{path}".endswith(f".{each.path}")] or defined
    if not defined:  # a constant, or a language without a grammar
        _search(builder, word or target, room)
    for name, each in defined[:4]:
        _add_start(builder, name, each.start, each.end, room // len(defined[:4]))


def _search(builder: ViewBuilder, target: str, room: int) -> None:
    found = [line for _, line in mentions(builder.project, target, MAX_HITS + 1)]
    if not found:
        builder.add_note([f"No line has {target!r}. The search is for plain text."], room)
        return
    shown = builder.add_note([f"Lines with {target!r}:", *found[:MAX_HITS]], room - 20) - 1
    if shown < len(found):
        builder.add_note(["There are more. Search for a longer text."], room)

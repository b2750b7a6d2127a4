"""Putting whole functions, which a reply gave in place of their file, where the file has them."""

import re
from collections.abc import Collection
from itertools import compress
from textwrap import dedent

from tercet.project import symbols
from tercet.project.lines import indent_of
from tercet.project.symbols import Definition

COMMENT = re.compile(r"\s*(#(?!include|define|if|endif|\[)|//|/\*|\*( |/|$))")
_IMPORT = re.compile(r"(import [\w., ]+|from [\w.]+ import [\w, ]+)")
_LONG = 80  # lines: of a longer function, a model may have been shown only a part


def spliced(name: str, old: list[str], new: list[str], *, unseen: bool) -> list[str] | None:
    """The file with the given definitions in their places, or None unless the place of each is certain.

    Bare methods are taken only for a file that was `unseen` as a whole.
    """
    code = dedent("\n".join(new)) + "\n"
    if not symbols.parses(name, code):
        return None
    present = symbols.outer_definitions(name, "\n".join(old) + "\n")
    given = _units(symbols.definitions(name, code), present)
    lines = code.split("\n")
    known = {line.strip() for line in old}
    loose = [line for line in outside(lines, given) if line.strip() not in known]
    if not given or not present or not all(name.endswith(".py") and _IMPORT.fullmatch(line) for line in loose):
        return None
    pieces: list[tuple[int, int, list[str]]] = []
    added = []
    for unit in given:
        matches = [each for each in present if each.path == unit.path]
        members = [each for each in present if each.name == unit.name and not unit.depth]
        if not matches and members and not unseen:
            return None
        matches = matches or members
        if len(matches) > 1 or (matches and _is_cut_short(_body(lines, unit), _body(old, matches[0]), unseen)):
            return None
        if matches:
            pieces.append(_replacement(lines, unit, old, matches[0]))
        else:
            added.append(unit)
    for unit in added:
        siblings = [each for each in present if each.owner == unit.owner]
        is_method = not unit.depth and (indent_of(new[unit.line]) or re.search(r"\((self|cls)\b", unit.header))
        if is_method or not siblings:
            return None
        omitted = [each for each in siblings if all(each.path != other.path for other in given)]
        if any(_body(old, each)[-3:] == _body(lines, unit)[-3:] for each in omitted):
            return None  # it may be one of those under a new name
        last = siblings[-1]
        if not unit.depth and indent_of(old[last.line]):
            return None  # the file's functions are wrapped in something
        gap = ["", ""] if name.endswith(".py") and not unit.depth else [""]
        body = lines[_with_comments(lines, unit.start) : unit.end]
        pieces.append((last.end, last.end, gap + _moved(body, lines[unit.line], old[last.line])))
    if loose:
        at = _after_imports(old, present[0].start)
        pieces.insert(0, (at, at, loose))
    result, at = [], 0
    for start, end, piece in sorted(pieces, key=lambda piece: piece[:2]):
        if start < at:
            return None
        result += [*old[at:start], *piece]
        at = end
    result += old[at:]
    return result if symbols.parses(name, "\n".join(result) + "\n") else None


def without(name: str, lines: list[str], to_delete: Collection[str]) -> list[str]:
    """The file without those definitions, each named alone or after its class, and without the comments above them."""
    kept = [True] * len(lines)
    for each in symbols.outer_definitions(name, "\n".join(lines) + "\n"):
        if each.path in to_delete or each.name in to_delete:
            start, end = _with_comments(lines, each.start) or each.start, each.end  # not the file's own heading
            after = next((at for at in range(end, len(lines)) if lines[at].strip()), None)
            if after and indent_of(lines[after]) == indent_of(lines[each.line]):  # what follows takes its place
                end = after
            else:
                while start and not (kept[start - 1] and lines[start - 1].strip()):
                    start -= 1
            kept[start:end] = [False] * (end - start)
    return list(compress(lines, kept))


def outside(lines: list[str], definitions: list[Definition]) -> list[str]:
    """The lines of code that belong to none of the definitions."""
    inside = {at for each in definitions for at in range(each.start, each.end)}
    return [line for at, line in enumerate(lines) if at not in inside and line.strip() and not COMMENT.match(line)]


def _units(given: tuple[Definition, ...], present: list[Definition]) -> list[Definition]:
    """The outermost definitions, but the members of a class that is given with only some of them."""
    paths = {each.path for each in given}
    partial = {each.owner for each in present if each.depth and each.path not in paths}
    return [each for each in given if each.path not in partial and (not each.depth or each.owner in partial)]


def _body(lines: list[str], definition: Definition) -> list[str]:
    margin = indent_of(lines[definition.line])
    return [line.removeprefix(margin) for line in lines[definition.line + 1 : definition.end] if line.strip()]


def _is_cut_short(body: list[str], old_body: list[str], unseen: bool) -> bool:
    """Whether a function is given only as far as its change. Without braces, that still parses."""
    if not body or len(body) >= len(old_body):
        return False
    if unseen and len(old_body) > _LONG and len(body) * 2 < len(old_body):
        return True
    start = set(old_body[: len(body)])
    ends_alike = body[-1] == old_body[-1] or re.match(rf"{indent_of(body[0])}(return|raise)\b", body[-1])
    return not ends_alike and sum(line not in start for line in body) <= max(len(body) // 3, 1)


def _replacement(lines: list[str], unit: Definition, old: list[str], target: Definition) -> tuple[int, int, list[str]]:
    """Decorators and comments above a function stay, unless the reply gives its own."""
    start, old_start = unit.start, target.start if unit.start < unit.line else target.line
    if 0 < _with_comments(lines, start) < start and old_start == target.start:  # not a first line that names the file
        start, old_start = _with_comments(lines, start), _with_comments(old, old_start)
    return old_start, target.end, _moved(lines[start : unit.end], lines[unit.line], old[target.line])


def _with_comments(lines: list[str], start: int) -> int:
    while start and COMMENT.match(lines[start - 1]):
        start -= 1
    return start


def _moved(lines: list[str], header: str, new_header: str) -> list[str]:
    indent, new_indent = indent_of(header), indent_of(new_header)
    return [new_indent + line.removeprefix(indent) if line.strip() else "" for line in lines]


def _after_imports(old: list[str], first_definition: int) -> int:
    imports = [at for at, line in enumerate(old[:first_definition]) if _IMPORT.fullmatch(line)]
    return imports[-1] + 1 if imports else _with_comments(old, first_definition)

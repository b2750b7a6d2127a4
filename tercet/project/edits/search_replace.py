"""The form with SEARCH and REPLACE markers."""

import re
from collections.abc import Iterator

from tercet.errors import BadReply
from tercet.project.edits import names, targets
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import Block
from tercet.project.edits.markers import DIVIDER, INCOMPLETE, REPLACE, SEARCH
from tercet.project.edits.operations import Edit, Replace, Write
from tercet.project.lines import filled, indent_of, lines_of

_ASIDE = re.compile(r"\s*($|#|//|/\*|<!--|\.{3}|…|```)")


def recognises(block: Block) -> bool:
    return any(SEARCH.fullmatch(line) or REPLACE.fullmatch(line) for line in lines_of(block.code))


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    name = targets.stated(block, draft)
    for outside, inside in _sections(lines_of(block.code)):
        labelled = names.label(outside[-1], draft) if outside else None
        if labelled and names.is_file_name(labelled, draft):
            name, outside = labelled, outside[:-1]
        if not inside:
            target = draft.latest
        else:
            edit = _edit(name, inside, block, draft)
            target = edit.name
        # Code beside the markers is context, or else something that the model expects to be written.
        if any(not _ASIDE.match(line) and line.strip() not in draft.get(target, "") for line in outside):
            raise BadReply("there is code outside the SEARCH and REPLACE markers. Put every change between them.")
        if inside:
            yield edit


def _sections(lines: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The lines before each pair of markers, and those from the first marker on. The last has no markers."""
    outside: list[str] = []
    inside: list[str] | None = None
    for line in lines:
        if SEARCH.fullmatch(line):
            if inside is not None:
                raise BadReply(INCOMPLETE)
            inside = [line]
        elif REPLACE.fullmatch(line):
            if inside is None:
                raise BadReply(INCOMPLETE)
            yield outside, inside
            outside, inside = [], None
        elif inside is not None:
            inside.append(line)
        elif line.strip():
            outside.append(line)
    if inside is not None:
        raise BadReply(INCOMPLETE)
    yield outside, []


def _edit(name: str | None, section: list[str], block: Block, draft: Draft) -> Edit:
    marker, *lines = section
    rules = [at for at, line in enumerate(lines) if DIVIDER.fullmatch(line)][:20]
    usual = [indent_of(marker) + "=" * length for length in (marker.count("<"), 7)]
    dividers = next(filter(None, ([at for at in rules if lines[at].rstrip() == each] for each in usual)), rules)
    if not dividers:
        raise BadReply(INCOMPLETE)
    if name and not filled(lines[: dividers[0]]) and draft.path(name) not in draft:
        return Write(draft.path(name), "".join(f"{line}\n" for line in lines[dividers[0] + 1 :]))
    name = draft.existing(name) if name else targets.holding(lines[: dividers[0]], block, draft)
    # A heading's underline looks like the divider. It belongs to the old lines if the file has one there.
    text = _outline(lines_of(draft[name]))
    divider = next((at for at in dividers if _outline(lines[: at + 1]) not in text), dividers[-1])
    old, new = lines[:divider], lines[divider + 1 :]
    is_prose = name.lower().endswith((".md", ".rst", ".txt"))
    if divider != dividers[-1] and divider == dividers[0] and not is_prose:
        raise BadReply(INCOMPLETE)
    if filled(new) and _outline(lines) in text:
        raise BadReply(INCOMPLETE)  # they are all old lines
    return Replace(name, old, new)


def _outline(lines: list[str]) -> str:
    """The lines without their indentation, and with every underline alike."""
    return "\n".join("===" if DIVIDER.fullmatch(line) else line for line in filled(lines))

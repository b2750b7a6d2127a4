"""The form with SEARCH and REPLACE markers."""

import re
from collections.abc import Iterator

from tercet.errors import BadReply
from tercet.project import names
from tercet.project.edits import matching, targets
from tercet.project.edits.draft import Draft
from tercet.project.edits.kinds import Edit, Replace, Write
from tercet.project.fences import REPLACE, SEARCH, Block
from tercet.project.lines import bare

_DIVIDER = re.compile(r"\s*={4,9}\s*")
_ASIDE = re.compile(r"\s*($|#|//|/\*|<!--|\.{3}|…|```)")
_SHAPE = "an edit is not complete. Write <<<<<<< SEARCH, the old lines, =======, the new lines, then >>>>>>> REPLACE."


def recognises(block: Block) -> bool:
    return any(SEARCH.fullmatch(line) or REPLACE.fullmatch(line) for line in bare(block.code))


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    name = targets.stated(block, draft)
    for outside, inside in _sections(bare(block.code)):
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
    """The lines before each pair of markers, and those between them. The last has none between."""
    outside: list[str] = []
    inside: list[str] | None = None
    for line in lines:
        if SEARCH.fullmatch(line):
            if inside is not None:
                raise BadReply(_SHAPE)
            inside = []
        elif REPLACE.fullmatch(line):
            if not inside:
                raise BadReply(_SHAPE)
            yield outside, inside
            outside, inside = [], None
        elif inside is not None:
            inside.append(line)
        elif line.strip():
            outside.append(line)
    if inside is not None:
        raise BadReply(_SHAPE)
    yield outside, []


def _edit(name: str | None, lines: list[str], block: Block, draft: Draft) -> Edit:
    dividers = [at for at, line in enumerate(lines) if _DIVIDER.fullmatch(line)][:20]
    dividers = [at for at in dividers if lines[at].strip() == "======="] or dividers
    if not dividers:
        raise BadReply(_SHAPE)
    divider = dividers[0]
    if name and not any(map(str.strip, lines[:divider])) and draft.path(name) not in draft:
        return Write(draft.path(name), "".join(f"{line}\n" for line in lines[divider + 1 :]))
    name = draft.existing(name) if name else targets.holding(lines[:divider], block, draft)
    # A heading's underline looks like the divider. It belongs to the old lines if the file has it there.
    for later in dividers[1:]:
        if matching.find(bare(draft[name]), lines[:later]):
            divider = later
    old, new = lines[:divider], lines[divider + 1 :]
    is_prose = name.lower().endswith((".md", ".rst", ".txt"))
    if "=======" in new and "=======" not in old and not is_prose:
        raise BadReply(_SHAPE)
    return Replace(name, old, new)

"""The form of a whole file in a fence. It takes every block that no other form recognises."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise

from tercet.project import symbols
from tercet.project.edits import matching, names, targets
from tercet.project.edits.draft import Draft
from tercet.project.edits.fences import DIFF_LANGUAGES, Block
from tercet.project.edits.operations import Edit, Write
from tercet.project.lines import lines_of, split

_HEADING = re.compile(r"(?:#|//|/\*|<!--)[ =-]*+(.*?)(?: [=-]++)?(?: \*/| -->)?")


def recognises(block: Block) -> bool:
    return True


def read(block: Block, draft: Draft) -> Iterator[Edit]:
    name = targets.of_code(block, draft)
    if name:
        yield Write(name, block.code, follows_prose=bool(block.prose) and not block.stated_name(draft))


def separated(block: Block, project: Mapping[str, str]) -> list[Block]:
    """One block for each file in a fence that holds several, each under a comment that is only its name."""
    lines = split(block.code)
    if "<<<" in block.code or block.language in DIFF_LANGUAGES:
        return [block]
    first = block.stated_name(project)
    if (first or "").endswith((".md", ".rst", ".txt", ".sh")) or block.language in ("markdown", "md", "bash", "sh"):
        return [block]  # there, such a line is a heading
    own = set(lines_of(project.get(first or "", "")))
    starts = {}
    for at, line in enumerate(lines):
        heading = _HEADING.fullmatch(line[: names.LONGEST_LABEL].rstrip())
        name = heading and names.label(heading[1], project)
        if not name or name == first or line.rstrip() in own or not names.is_file_name(name, project):
            continue
        # A comment may also say which file the next lines read or write.
        if at and not lines[at - 1].strip() and (symbols.is_code(name) or name.endswith((".css", ".html"))):
            starts[at] = name
    if not starts or not (first or all(name in project for name in starts.values())):
        return [block]
    edges = [*starts, len(lines)]
    parts = [Block(block.prose, block.info, "".join(lines[: edges[0]]).rstrip() + "\n")]
    for start, end in pairwise(edges):
        code = "".join(lines[start + 1 : end]).strip("\n")
        if code.strip():
            parts.append(Block(starts[start], "", code + "\n"))
    return parts


def quotations(draft: Draft) -> set[Block]:
    """Return the blocks that only repeat lines of another block, or of a file, in order to talk about them."""
    blocks = draft.blocks
    stated = [block.stated_name(draft) for block in blocks]
    contents = [{line.strip().lstrip("+").strip() for line in lines_of(block.code)} - {""} for block in blocks]

    def is_quotation(at: int) -> bool:
        block, name = blocks[at], stated[at]
        spoken_of = names.mentioned(block.prose, block.language, draft)
        if not contents[at] or block.language == "diff" or "<<<" in block.code:
            return False
        if not name and any(each not in draft and each not in stated for each in spoken_of):
            return False  # a new file
        others = [other for other in range(len(blocks)) if other != at and name in (None, stated[other])]
        if any(contents[at] < contents[other] for other in others):
            return True
        sources = [name] if name else [*spoken_of, *filter(None, stated)] or draft
        longest = max(contents[at], key=len)
        return bool(others) and any(
            longest in draft.get(source, "") and matching.find(lines_of(draft[source]), lines_of(block.code))
            for source in sources
        )

    return {block for at, block in enumerate(blocks) if is_quotation(at)}

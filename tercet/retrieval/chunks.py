"""Joining a reader's blocks into passages of about equal size."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tercet.files import storable
from tercet.retrieval.blocks import Block
from tercet.retrieval.passages import Passage, Span, located, sentences

PASSAGE = 1000  # characters, where a document does not mark its own
LONGEST = 2 * PASSAGE
SHORTEST = 200
LONGEST_HEADING = 80
_SEPARATE = ("page", "slide", "message")  # a passage never runs from one of these to the next
_PIECE = re.compile(rf".{{1,{PASSAGE}}}(?:\s|$)|.{{{PASSAGE}}}", re.S)


class Chunk(NamedTuple):
    passage: Passage
    subject: str  # its title, unless that is only the file's name
    heading: str  # of its section, by which it is found too
    table: str | None  # the `part` of the grid whose rows it holds
    rows: int  # how many of them
    by_meaning: bool

    @property
    def shown(self) -> str:
        """The text, under its title if that says more."""
        text = self.passage["text"]
        return text if self.subject in text else f"{self.subject}\n{text}"


def chunks(path: str, blocks: Iterable[Block]) -> Iterator[Chunk]:
    stem = Path(path).stem
    group: list[Block] = []
    length = 0
    heading = ""
    previous = Block("")
    for whole in blocks:
        for text in _split(whole.text.rstrip()):
            if not text and not (group and group[-1].text):
                continue  # one blank line stands for a run of them
            block = whole._replace(text=text)
            if group and text and _starts_anew(block, group, length):
                yield _chunk(path, stem, heading, group)
                group, length = [], 0
            if text:
                if block.heading:
                    heading = " ".join(text.strip("# ").split())[:LONGEST_HEADING]
                elif block.part != previous.part or (block.unit in _SEPARATE and block.number != previous.number):
                    heading = ""
                previous = block
            group.append(block)
            length += len(text) + 1
    if group:
        yield _chunk(path, stem, heading, group)


def _starts_anew(block: Block, group: list[Block], length: int) -> bool:
    first, last = group[0], group[-1]
    if block.record or first.record or (block.part, block.unit, block.title) != (first.part, first.unit, first.title):
        return True
    if block.unit in _SEPARATE and block.number != first.number:
        return True
    if block.entry and block.entry.opens and any(each.entry for each in group):
        return True
    if block.heading and not all(each.heading for each in group if each.text):
        return True
    at_break = not last.text or last.text.endswith((".", "。", "?", "!")) or last.unit == "paragraph"
    limit = PASSAGE if at_break and length > SHORTEST else LONGEST
    return length + len(block.text) > limit


def _chunk(path: str, stem: str, heading: str, group: list[Block]) -> Chunk:
    first = group[0]
    last = next(block for block in reversed(group) if block.text)
    part = first.part
    if heading and first.unit == "paragraph":  # no program shows a paragraph's number, but each can find a heading
        part = ", ".join(filter(None, [part, f'under "{heading}"']))
    span = Span(path=path, part=storable(part), unit=first.unit, first=first.number, last=last.number)
    subject = storable(" ".join(first.title.split()))[:SHORTEST]
    passage = Passage(
        title=subject or stem,
        location=located(span),
        text=storable("\n".join(block.text for block in group).strip()),
        span=span,
    )
    rows = [storable(block.table) for block in group if block.table is not None]
    return Chunk(passage, subject, storable(heading), rows[0] if rows else None, len(rows), first.by_meaning)


def _split(text: str) -> Iterator[str]:
    if len(text) <= LONGEST:
        yield text
        return
    part = ""
    for sentence in sentences(text):
        for piece in _PIECE.findall(sentence):
            if part and len(part) + len(piece) > PASSAGE:
                yield part.strip()
                part = ""
            part += piece
    yield part.strip()

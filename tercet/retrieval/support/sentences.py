"""An answer taken apart into its claims: its sentences, and the rows of its tables."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tercet.retrieval.passages import sentences, words
from tercet.retrieval.support.citations import Citations, split_code
from tercet.retrieval.support.links import REMOVED

LIST_MARK = re.compile(r"^[ \t>]{0,20}(?:[-*+•]|\d{1,3}[.)])(?:\s+|$)")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ \t|:-]+\n?")
# An abbreviation, or a day as in "am 3. März".
_NO_END = re.compile(r"(?:\b(?:e\.g|i\.e|vs|No|Ms|Prof|approx|bzw|ca|Nr|[a-z])|^ *\d{1,3}| [1-3]?\d)\. $")


class Claim(NamedTuple):
    sentence: str  # without its citations
    cited: tuple[int, ...] = ()

    @property
    def key(self) -> str:
        return f"{list(self.cited)} {self.sentence}"


class Piece(NamedTuple):
    text: str  # as it stands in the answer, with the space that follows
    claim: Claim | None = None  # None for code, a heading, a table's header, or a line that leads in to a list
    uncited: str = ""  # a claim's text without its citations


def split_answer(answer: str, citations: Citations) -> list[Piece]:
    """Return the answer's sentences, rows and other pieces. Joined, they are the whole answer."""
    pieces = []
    for text, may_claim in _blocks(answer):
        uncited, cited = citations.renumbered(text, {}), citations.named(text)
        plain = LIST_MARK.sub("", uncited).replace(REMOVED, "").strip()
        is_lead_in = plain.rstrip("*").endswith(":") and not cited and not re.search(r"\d", plain)
        is_claim = may_claim and words(plain) and not is_lead_in
        pieces.append(Piece(text, Claim(plain, tuple(cited)), uncited) if is_claim else Piece(text))
    return pieces


def rewritten(changes: Iterable[tuple[str, str]]) -> str:
    """Join the pieces, each given as its old and its new text. One whose new text is empty leaves no gap."""
    written: list[str] = []
    for old, new in changes:
        ending = old[len(old.rstrip()) :].lstrip(" ")
        if new:
            written.append(new)
        elif ending and written and not written[-1].endswith("\n\n"):
            last = written.pop().rstrip(" ")
            written.append(last + (ending[1:] if last.endswith("\n") else ending))
    return "".join(written).strip()


def formatted_like(old: str, sentence: str) -> str:
    """Return a new sentence with the list mark and the spacing of the old one."""
    mark, new = LIST_MARK.match(old), LIST_MARK.sub("", sentence.strip())
    if old.lstrip().startswith("|") and new:
        new = f"| {new.strip('| ')} |"
    return new and f"{mark[0] if mark else ''}{new}{old[len(old.rstrip()) :]}"


def whole_sentences(line: str) -> Iterator[tuple[int, int]]:
    """The start and end of each sentence. Where it is in doubt whether one ends, it goes on."""
    start = end = 0
    for part in sentences(line):
        end += len(part)
        if end == len(line) or not (line[end].islower() or _NO_END.search(part[-12:])):
            yield start, end
            start = end


def _blocks(answer: str) -> Iterator[tuple[str, bool]]:
    """Each sentence, row or block of code, and whether it can make a claim."""
    prose = ""
    for index, part in enumerate(split_code(answer)):
        if index % 2 and part.lstrip().startswith("```"):
            yield from _lines(prose)
            yield part, False
            prose = ""
        else:
            prose += part
    yield from _lines(prose)


def _lines(prose: str) -> Iterator[tuple[str, bool]]:
    lines = re.findall(r"[^\n]*\n+|[^\n]+", prose)
    in_table = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_header = "|" in line and bool(_TABLE_RULE.fullmatch(following))
        in_table = is_header or (in_table and "|" in line)
        if in_table or re.match(r"#{1,6} ", line):
            yield line, in_table and not is_header
        else:  # a full stop in code ends nothing
            hidden = "".join("X" * len(part) if at % 2 else part for at, part in enumerate(split_code(line)))
            yield from ((line[start:end], True) for start, end in whole_sentences(hidden))

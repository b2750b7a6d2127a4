"""An answer taken apart into the claims that it makes, and put together again with what was found."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tercet.retrieval.passages import sentences
from tercet.retrieval.support.citations import Citations, split_code, with_citations
from tercet.retrieval.support.claims import Claim, Support
from tercet.retrieval.support.links import REMOVED
from tercet.retrieval.support.relevance import declines
from tercet.retrieval.support.terms import parse

_LIST_MARK = re.compile(r"^[ \t>]{0,20}(?:[-*+•]|\d{1,3}[.)])(?:\s+|$)")
_ABBREVIATION = re.compile(r"\b(?:e\.g|i\.e|vs|No|Inc|Ltd|Co|Jr|Sr|Ms|Prof|approx|[ap]\.m)\. $")


class Piece(NamedTuple):
    text: str  # as it stands in the answer, with the space that follows
    claim: Claim | None  # None for code, a heading, or a line that only leads in to a list


def take_apart(answer: str, citations: Citations) -> list[Piece]:
    """Together, the pieces are the whole answer."""
    pieces = []
    for text, is_code in _sentences(answer):
        plain, cited = citations.removed(_LIST_MARK.sub("", text))
        plain = plain.replace(REMOVED, "")
        is_lead_in = plain.rstrip("*").endswith(":") and not cited and not re.search(r"\d", plain)
        has_words = bool(parse(plain).terms) or bool(re.match(r"\W*(yes|no)\b", plain, re.I))
        is_claim = has_words and not (is_code or is_lead_in or re.match(r"#{1,6} ", plain))
        pieces.append(Piece(text, Claim(plain, cited) if is_claim else None))
    return pieces


def put_together(
    pieces: Sequence[Piece], entries: Sequence[Support], drop_unsupported: bool = False
) -> tuple[str, list[Support]]:
    """The answer, where each supported sentence cites what bears it out, and the entries with those sentences."""
    written: list[str] = []
    kept: list[Support] = []
    remaining = iter(entries)
    for text, claim in pieces:
        if claim:
            entry = next(remaining)
            if drop_unsupported and entry["status"] == "unsupported":
                ended_line = not written or written[-1].endswith("\n")
                written.append("" if ended_line else text[len(text.rstrip()) :].lstrip(" "))
                continue
            if entry["source"] and entry["status"] == "supported" and not claim.cited:
                others = [quote["source"] for quote in entry.get("more_quotes", [])]
                text = with_citations(text, dict.fromkeys([entry["source"], *others]))
            kept.append({**entry, "sentence": _LIST_MARK.sub("", text).strip()})
        written.append(text)
    return "".join(written).strip(), kept


def marked(answer: str, support: Sequence[Support]) -> str:
    """The answer with a mark after each sentence that its sources do not bear out."""
    written, at = [], 0
    for entry in support:
        start = answer.find(entry["sentence"], at)
        if start < 0:
            continue
        end = start + len(entry["sentence"])
        written.append(answer[at:end])
        if needs_mark(entry):
            written.append(f" [{entry['status']}]")
        at = end
    return "".join([*written, answer[at:]])


def needs_mark(entry: Support) -> bool:
    return entry["status"] != "supported" and not declines(entry["sentence"])


def _sentences(answer: str) -> Iterator[tuple[str, bool]]:
    """Each sentence or block of code, and whether it is code. Code within a line stays in its sentence."""
    prose: list[str] = []
    hidden: list[str] = []
    for index, part in enumerate(split_code(answer)):
        if index % 2 and part.lstrip().startswith("```"):
            yield from _cut("".join(prose), "".join(hidden))
            yield part, True
            prose, hidden = [], []
        else:
            prose.append(part)
            hidden.append("x" * len(part) if index % 2 else part)
    yield from _cut("".join(prose), "".join(hidden))


def _cut(prose: str, without_code: str) -> Iterator[tuple[str, bool]]:
    start = end = 0
    for part in sentences(without_code):
        end += len(part)
        is_number = re.fullmatch(r" *\d{1,3}\. ", part) and prose[max(start - 1, 0) : start] in ("", "\n")
        if end == len(prose) or not (is_number or _ABBREVIATION.search(part[-12:])):
            yield prose[start:end], False
            start = end

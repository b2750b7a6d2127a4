"""Finding the words of a source that bear a claim out, and confirming that a quote is really there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from typing_extensions import TypedDict

from tercet.retrieval.passages import sentences
from tercet.retrieval.support.terms import Statement, parse

WORDING_SENTENCES = 3  # a claim's wording may draw on this many; more are taken only for their names and numbers
MOST_SENTENCES = 40
JOINED_WITHIN = 600  # characters between two sentences that are still quoted as one stretch
_PIECE = re.compile(r"[^\W_]+")


class Quote(TypedDict):
    source: int
    quote: str  # exactly as it stands in the source's text


class Sentence(NamedTuple):
    source: int
    start: int
    end: int
    statement: Statement


@dataclass(frozen=True)
class Evidence:
    id: int
    text: str
    heading: str = ""  # its title and file name, which say what "it" and "we" are
    computed: bool = False  # the result of a query or a tool, which has values and no sentences

    @cached_property
    def sentences(self) -> list[Sentence]:
        parts = sentences(_unwrapped(self.text))
        ends = accumulate(map(len, parts))
        return [Sentence(self.id, end - len(part), end, parse(part)) for part, end in zip(parts, ends, strict=True)]

    @cached_property
    def heading_keys(self) -> frozenset[str]:
        return parse(self.heading).keys

    @cached_property
    def keys(self) -> frozenset[str]:
        return self.heading_keys.union(*(sentence.statement.keys for sentence in self.sentences))


def best_sentences(claim: Statement, sources: Sequence[Evidence], topic: frozenset[str]) -> list[Sentence]:
    """The fewest sentences that hold the most of the claim, the best match first. `topic` settles a tie."""
    numbers = {term.key for term in claim.terms if term.kind == "number"}
    facts = {term.key for term in claim.terms if term.kind != "word"}
    candidates = [each for source in sources for each in source.sentences if each.statement.keys & claim.keys]
    if not candidates:
        return []

    def fit(sentence: Sentence, wanted: frozenset[str]) -> tuple[int, ...]:
        keys = sentence.statement.keys
        return len(keys & wanted), len(keys & claim.keys), len(keys & topic), -len(keys)

    # The lead is chosen by subject, so that a wrong number cannot pick the sentence that happens to hold it.
    lead = max(candidates, key=lambda each: fit(each, claim.keys - numbers))
    candidates = [each for each in candidates if each.source == lead.source or fit(each, claim.keys)[0] > 1]
    chosen, wanted = [lead], claim.keys - lead.statement.keys
    while wanted and len(chosen) < MOST_SENTENCES:
        if len(chosen) == WORDING_SENTENCES:
            wanted &= facts
        following = max(candidates, key=lambda each: fit(each, wanted))
        if not following.statement.keys & wanted:
            break
        chosen.append(following)
        wanted -= following.statement.keys
    return chosen


def as_quotes(chosen: Sequence[Sentence], sources: Sequence[Evidence]) -> list[Quote]:
    """The sentences as stretches of their sources. The one with the first sentence comes first."""
    stretches: list[Sentence] = []
    for sentence in sorted(chosen, key=lambda each: (each.source, each.start)):
        last = stretches[-1] if stretches else None
        if last and last.source == sentence.source and sentence.start - last.end <= JOINED_WITHIN:
            stretches[-1] = last._replace(end=sentence.end)
        else:
            stretches.append(sentence)
    stretches.sort(key=lambda each: not (each.source == chosen[0].source and each.start <= chosen[0].start < each.end))
    texts = {source.id: source.text for source in sources}
    return [{"source": each.source, "quote": texts[each.source][each.start : each.end].strip()} for each in stretches]


def locate(quote: str, source: Evidence) -> list[Sentence]:
    """The whole sentences in which `quote` stands, whatever its spacing and punctuation; none if it is not there.

    Whole, because a quote can begin just after a "not".
    """
    found: list[Sentence] = []
    pieces = list(_PIECE.finditer(source.text))
    folded = [piece[0].casefold() for piece in pieces]
    joined = "".join(folded)
    piece_at = [piece for piece, text in zip(pieces, folded, strict=True) for _ in text]
    for part in re.split(r"\.\.\.|…", quote):
        wanted = "".join(_PIECE.findall(part)).casefold()
        if not wanted:
            continue
        at = joined.find(wanted)
        if at < 0:
            return []
        start, end = piece_at[at].start(), piece_at[at + len(wanted) - 1].end()
        found += [each for each in source.sentences if each.start < end and start < each.end and each not in found]
    return found


def _unwrapped(text: str) -> str:
    """A line break in mid-sentence, as in a PDF or wrapped prose, becomes a space. Rows with labels stay apart."""
    return re.sub(r"(?<=[\w,])\n(?=[a-z](?![^\n:]{0,40}:))|(?<=\b(?:not|the|and))\n(?=\w)", " ", text)

"""Whether the sources bear out a sentence of an answer, and the quote that shows it.

A model judges what a sentence means. Code checks two facts: that a source has the very same sentence, and that the
words which the model quotes really stand in a source.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from tercet.files import storable
from tercet.retrieval.passages import keywords, sentences, words
from tercet.retrieval.support.citations import with_citations
from tercet.retrieval.support.sentences import LIST_MARK, Claim, Piece, rewritten, whole_sentences

Status = Literal["supported", "unsupported", "unchecked"]
FEWEST_WORDS = 3  # a shorter sentence, such as "Yes.", says nothing without its question
SHARED_WORDS = 0.5  # of a sentence that cites nothing, for it to count as drawn from a source
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


class Quote(TypedDict):
    source: int | None  # None for a calculation
    quote: str  # exactly as it stands in the source's text


class Support(TypedDict):
    sentence: str
    status: Status
    source: int | None  # the one that bears it out; or else the one that it cites, or the one to compare it with
    quote: str  # what bears the sentence out, as it stands in the source; empty unless it is supported
    reason: str  # why it is not supported
    more_quotes: NotRequired[list[Quote]]  # where it draws on several places


class Verdict(NamedTuple):
    """A model's judgement of one sentence."""

    is_claim: bool  # False if it asserts nothing, or only says what the sources lack
    supported: bool
    quote: str  # separate places are on separate lines
    reason: str


@dataclass(frozen=True)
class Evidence:
    id: int | None  # None for a calculation
    text: str
    label: str = ""  # its file and title, or its query
    computed: bool = False  # the result of a query or a tool, which has values and no sentences

    def find(self, quote: str) -> tuple[int, int] | None:
        """The start and end of the sentences that hold `quote`, whatever its spacing, punctuation and letter case.

        Whole sentences are given, because a quote can begin just after a "not".
        """
        letters, places = self._letters
        wanted = _letters(quote)[0]
        for found in re.finditer(re.escape(wanted), letters) if wanted else ():
            start, end = places[found.start()], places[found.end() - 1] + 1
            if not any(self.text[max(at - 1, 0) : at + 1].isdigit() for at in (start, end) if 0 < at < len(self.text)):
                return max(cut for cut in self._cuts if cut <= start), min(cut for cut in self._cuts if cut >= end)
        return None

    @cached_property
    def statements(self) -> dict[str, str]:
        """Its sentences that stand by themselves, each under its plain form."""
        return {_plain(sentence): sentence for sentence in _statements(self.text)}

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(words(f"{self.label} {self.text}"))

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        return _letters(self.text)

    @cached_property
    def _cuts(self) -> list[int]:
        unwrapped = re.sub(r"(?<=[\w,])\n(?=[a-z](?![^\n:]{0,40}:))", " ", self.text)  # rows with labels stay apart
        lines = unwrapped.splitlines(keepends=True)
        return [0, *accumulate(end - start for line in lines for start, end in whole_sentences(line))]


def verbatim(claim: Claim, sources: Sequence[Evidence]) -> Support | None:
    """Return a `supported` entry if a source has this whole sentence in the same words: a cited one, if it cites."""
    if len(words(claim.sentence)) < FEWEST_WORDS:
        return None
    for source in _cited(claim, sources) or sources:
        if quote := source.statements.get(_plain(claim.sentence)):
            return _entry(claim, "supported", quotes=[{"source": source.id, "quote": quote}])
    return None


def from_verdict(claim: Claim, verdict: Verdict, sources: Sequence[Evidence], question: str) -> Support | None:
    """Return the entry for the model's verdict. "Supported" becomes `unchecked` if no source has the quoted words."""
    if not verdict.is_claim:
        return None
    if not verdict.supported:
        reason = " ".join(storable(verdict.reason).split()).rstrip(".")[:300]
        return _entry(claim, "unsupported", reason or "the Verifier found that the source does not bear it out")
    ranked = sorted(sources, key=lambda source: source.id not in claim.cited)
    context = Evidence(None, "\n".join([question, *(source.label for source in sources)]))
    quotes: list[Quote] = []
    for line in re.split(r"\n|\.\.\.|…", re.sub(r"(?im)^\W*source \d+\W+|^\[\d+\]", "", verdict.quote)):
        for part in [line] if _located(line, ranked) else sentences(line):
            if quote := _located(part, ranked):
                quotes += [quote] * (quote not in quotes)
            elif words(part) and not context.find(part):
                return unchecked(claim, sources, "the Verifier quoted words that no source has")
    if not quotes:
        return unchecked(claim, sources, "the Verifier quoted nothing that bears it out")
    return _entry(claim, "supported", quotes=sorted(quotes, key=lambda quote: quote["source"] is None))


def unchecked(claim: Claim, sources: Sequence[Evidence], reason: str) -> Support:
    """Return an `unchecked` entry, with a source to compare: the cited one, or the one with most of its words."""
    entry, own = _entry(claim, "unchecked", reason), set(keywords(claim.sentence))
    nearest = max(sources, key=lambda source: len(own & source.words), default=None)
    if not claim.cited and nearest and own & nearest.words:
        entry["source"] = nearest.id
    return entry


def draws_on(claim: Claim, sources: Sequence[Evidence], question: str) -> bool:
    """Whether the claim's numbers, and its citation or enough of its words, come from the sources.

    It filters what no model has judged. It does not show that a sentence is true.
    """
    material = " ".join([question, *(f"{each.label} {each.text}" for each in sources)])
    if not set(_NUMBER.findall(claim.sentence)) <= _spellings(material):
        return False
    own, asked = set(keywords(claim.sentence)), set(words(question))
    new = own - asked or own  # the question's own words would pass for any answer to it
    values = set(_NUMBER.findall(claim.sentence))

    def shares(source: Evidence) -> bool:
        if source.computed:
            return bool(own & set(words(source.text)) or values & _spellings(source.text))
        return len(new & source.words) >= max(SHARED_WORDS * len(new), 1)

    return bool(claim.cited) or any(map(shares, sources))


def _cited(claim: Claim, sources: Sequence[Evidence]) -> list[Evidence]:
    return [source for source in sources if source.id in claim.cited]


def _located(quote: str, sources: Sequence[Evidence]) -> Quote | None:
    for source in sources:
        if span := source.find(quote):
            return {"source": source.id, "quote": source.text[span[0] : span[1]].strip()}
    return None


def _statements(text: str) -> Iterator[str]:
    """A line break ends no sentence, since a condition may follow it. An item of a list may depend on its lead-in."""
    for before, paragraph in pairwise(["", *re.split(r"\n[ \t]*\n\s*|^#{1,6} .*\s*", text, flags=re.M)]):
        lines = paragraph.split("\n")
        if before.rstrip().endswith(":"):
            continue
        prose = "\n".join(lines[: next((at for at, line in enumerate(lines) if LIST_MARK.match(line)), len(lines))])
        for start, end in whole_sentences(prose.replace("\n", " ")):
            sentence = prose[start:end].strip()
            if sentence.endswith((".", "!", "。", "！")) and not sentence[0].islower():
                yield sentence


def _plain(sentence: str) -> str:
    """Letter case stays, since 5 mW is not 5 MW."""
    text = unicodedata.normalize("NFC", sentence).replace("**", "").translate(str.maketrans("’‘“”", "''\"\""))
    return " ".join(text.split()).rstrip(".!。！")


def _letters(text: str) -> tuple[str, list[int]]:
    """The letters and digits of a text in one case and without accents, and the place that each has in it."""
    folded = ((at, unicodedata.normalize("NFKD", character).casefold()) for at, character in enumerate(text))
    kept = [(at, letter) for at, letters in folded for letter in letters if letter.isalnum()]
    return "".join(letter for _, letter in kept), [at for at, _ in kept]


def _spellings(text: str) -> set[str]:
    """Each number of the text as it stands, and also rounded, with and without separators."""
    found = set(_NUMBER.findall(text))
    values = {Decimal(each.replace(",", "")) for each in found if each.count(".") < 2 and len(each) < 25}
    return found | {f"{value:{comma}.{places}f}" for value in values for comma in ("", ",") for places in range(5)}


def _entry(claim: Claim, status: Status, reason: str = "", quotes: Sequence[Quote] = ()) -> Support:
    cited = claim.cited[0] if claim.cited else None
    entry: Support = {"sentence": claim.sentence, "status": status, "source": cited, "quote": "", "reason": reason}
    if quotes:
        entry["source"], entry["quote"] = quotes[0]["source"], quotes[0]["quote"]
    if len(quotes) > 1:
        entry["more_quotes"] = list(quotes[1:])
    return entry


def join_answer(pieces: Sequence[Piece], entries: Mapping[Claim, Support | None]) -> tuple[str, list[Support]]:
    """Return the answer, in which each supported sentence cites its evidence, and the entry of each sentence.

    A claim whose entry is None stays unmarked. One that `entries` lacks is left out of the answer.
    """
    changes: list[tuple[str, str]] = []
    support: list[Support] = []
    for old, claim, uncited in pieces:
        text = "" if claim and claim not in entries else old
        if claim and (entry := entries.get(claim)):
            quoted = [each["source"] for each in (entry, *entry.get("more_quotes", [])) if each["source"]]
            if entry["status"] == "supported" and not set(quoted) <= set(claim.cited):
                kept = () if set(quoted).isdisjoint(claim.cited) else claim.cited
                text = with_citations(uncited, dict.fromkeys([*kept, *quoted]))
            support.append({**entry, "sentence": LIST_MARK.sub("", text).strip().strip("|").strip()})
        changes.append((old, text))
    return rewritten(changes), support


def marked(answer: str, support: Sequence[Support]) -> str:
    """The answer with a mark after each sentence that is not supported."""
    written, at = [], 0
    for entry in support:
        start = answer.find(entry["sentence"], at)
        if start < 0:
            continue
        end = start + len(entry["sentence"])
        written += [answer[at:end], "" if entry["status"] == "supported" else f" [{entry['status']}]"]
        at = end
    return "".join([*written, answer[at:]])

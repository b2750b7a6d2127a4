"""Whether the sources bear out each sentence of an answer, with the quote that shows it.

Code settles what it can. A judge, if there is one, is asked once about the rest, and code confirms its quotes.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, NotRequired

from typing_extensions import TypedDict

from tercet.retrieval.support.findings import Finding, Grade, examine, refute
from tercet.retrieval.support.quotes import Evidence, Quote, as_quotes, locate
from tercet.retrieval.support.relevance import declines
from tercet.retrieval.support.terms import parse

Status = Literal["supported", "unsupported", "unchecked"]


class Support(TypedDict):
    sentence: str
    status: Status
    source: int | None  # the one that bears it out; or else the one that it cites, or the one to compare it with
    quote: str  # what bears the sentence out, as it stands in the source; empty unless it is supported
    reason: str  # why it is not supported
    more_quotes: NotRequired[list[Quote]]  # where it draws on several places


class Claim(NamedTuple):
    sentence: str  # without its citations
    cited: Sequence[int] = ()


class Question(NamedTuple):
    """A claim that code could not settle, and the sources to hold it against."""

    sentence: str
    sources: list[int]


class Opinion(NamedTuple):
    supported: bool
    quote: str


Judge = Callable[[Mapping[int, Question]], Mapping[int, Opinion]]  # by the claims' numbers; it may leave some out


def check(
    claims: Sequence[Claim],
    sources: Sequence[Evidence],
    judge: Judge | None = None,
    worked_out: Iterable[str] = (),
    asked: str = "",
) -> list[Support]:
    """One entry for each claim.

    `worked_out` are a calculator's results, which are not held against a sentence. `asked` is the question, which
    gives a bare answer its meaning.
    """
    if not sources:
        return [_entry(claim, "unchecked", "there is no source to check it against") for claim in claims]
    derived = frozenset(term.key for text in worked_out for term in parse(text).terms if term.kind == "number")
    topic = parse(asked).keys
    findings = [examine(parse(claim.sentence), _held_against(claim, sources), derived, topic) for claim in claims]
    questions = {}
    for number, (claim, finding) in enumerate(zip(claims, findings, strict=True), 1):
        candidates = list(claim.cited or dict.fromkeys(quote["source"] for quote in finding.quotes))
        if candidates and finding.grade not in (Grade.STATED, Grade.REFUTED) and not declines(claim.sentence):
            questions[number] = Question(claim.sentence, candidates)
    opinions = judge(questions) if judge and questions else {}
    entries = []
    for number, (claim, finding) in enumerate(zip(claims, findings, strict=True), 1):
        judged = None
        if number in questions and number in opinions:
            shown = [source for source in sources if source.id in questions[number].sources]
            judged = _by_opinion(claim, opinions[number], shown, derived)
        entries.append(judged or _by_finding(claim, finding))
    return entries


def _held_against(claim: Claim, sources: Sequence[Evidence]) -> Sequence[Evidence]:
    return [source for source in sources if source.id in claim.cited] or sources


def _by_finding(claim: Claim, finding: Finding) -> Support:
    if finding.grade is not Grade.STATED and declines(claim.sentence):
        return _entry(claim, "unchecked", "it says what the sources lack")
    if finding.grade is Grade.STATED or (finding.grade is Grade.LIKELY and claim.cited):
        return _entry(claim, "supported", quotes=finding.quotes)
    if finding.grade is Grade.LIKELY:  # shared words alone never earn a citation
        entry = _entry(claim, "unchecked", "it cites nothing, and is not quite in a source's words")
    else:
        entry = _entry(claim, "unchecked" if finding.grade is Grade.DOUBTFUL else "unsupported", finding.reason)
    if entry["status"] == "unchecked" and finding.quotes:
        entry["source"] = finding.quotes[0]["source"]
    return entry


def _by_opinion(claim: Claim, opinion: Opinion, sources: Sequence[Evidence], derived: frozenset[str]) -> Support | None:
    """None if the opinion is void, because its quote is not in the sources or lacks the claim's numbers."""
    if not opinion.supported:
        return _entry(claim, "unsupported", "the Verifier found that the source does not bear it out")
    chosen = []
    for part in filter(str.strip, opinion.quote.split("\n")):
        places = (locate(part, source) for source in sources)
        found = next(filter(None, places), None)
        if not found:
            return None
        chosen += found
    statement = parse(claim.sentence)
    quoted = derived.union(*(each.statement.keys for each in chosen), *(source.heading_keys for source in sources))
    if not chosen or any(term.kind == "number" and term.key not in quoted for term in statement.terms):
        return None
    refutation = refute(statement, chosen, sources, derived)
    if refutation:
        return _entry(claim, "unsupported", refutation)
    return _entry(claim, "supported", quotes=as_quotes(chosen, sources))


def _entry(claim: Claim, status: Status, reason: str = "", quotes: Sequence[Quote] = ()) -> Support:
    cited = claim.cited[0] if claim.cited else None
    entry: Support = {"sentence": claim.sentence, "status": status, "source": cited, "quote": "", "reason": reason}
    if quotes:
        entry["source"], entry["quote"] = quotes[0]["source"], quotes[0]["quote"]
    if len(quotes) > 1:
        entry["more_quotes"] = list(quotes[1:])
    return entry

"""What code can tell about one claim, with no model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum

from tercet.retrieval.support import conflicts
from tercet.retrieval.support.quotes import Evidence, Quote, Sentence, as_quotes, best_sentences
from tercet.retrieval.support.terms import Statement, Term, parse

# Shares of a claim's terms that the quote holds. Tuned on the even lines of WiCE's development set.
ENOUGH = 0.6
ENOUGH_IF_SHORT = 0.75  # in a short sentence, two new words are a new claim
TOO_LITTLE = 0.4
SHORT_TERMS = 8
BARE_TERMS = 2  # so few state nothing without their question


class Grade(Enum):
    STATED = "one sentence says the same things in the same phrases"
    LIKELY = "its facts match, and so does most of its wording"
    DOUBTFUL = "its facts match, but code cannot tell whether its wording means the same"
    UNLIKELY = "little of it is in the source, or the source seems to say something else"
    REFUTED = "a number or a name is not in the source, or one of them denies the other"


@dataclass(frozen=True)
class Finding:
    grade: Grade
    reason: str = ""
    quotes: list[Quote] = field(default_factory=list)


def examine(claim: Statement, sources: Sequence[Evidence], derived: frozenset[str], topic: frozenset[str]) -> Finding:
    """`derived` are numbers that code worked out, which no source need hold. `topic` are the question's terms."""
    if not claim.terms:
        return Finding(Grade.DOUBTFUL, "a bare yes or no cannot be quoted")
    # A result has few words, so beside passages it would never be the best match.
    for result in [source for source in sources if source.computed and len(sources) > 1]:
        finding = examine(claim, [result], derived, topic)
        if finding.grade is Grade.STATED:
            return finding
    chosen = best_sentences(claim, sources, topic)
    quotes = as_quotes(chosen, sources)
    used = [source for source in sources if any(each.source == source.id for each in chosen)]
    refutation = refute(claim, chosen, used or sources, derived)
    if refutation:
        return Finding(Grade.REFUTED, refutation, quotes)
    if not chosen and not claim.keys & derived:
        return Finding(Grade.UNLIKELY, "the source does not say it")
    headings = frozenset[str]().union(*(source.heading_keys for source in used))
    quoted = [sentence.statement for sentence in chosen]
    known = headings.union(*(statement.keys for statement in quoted))
    unquoted = [term for term in claim.terms if term.kind == "number" and term.key not in known]
    if unquoted:
        return Finding(Grade.DOUBTFUL, f"{unquoted[0].written} was worked out, and is not in the source", quotes)
    if used[0].computed and len(used) == 1:
        mixed = conflicts.mixed_records(claim, quoted) or conflicts.rival_number(claim, quoted[0])
        values = [term for term in claim.terms if term.kind != "word" and term.key not in headings]
        opposite = conflicts.opposite(claim, [*quoted, parse(used[0].heading)])
        if opposite:
            return Finding(Grade.UNLIKELY, opposite, quotes)
        is_what_was_asked = len(claim.keys & (known | topic)) >= ENOUGH * len(claim.keys)
        if not mixed and is_what_was_asked and (values or quoted[0].keys <= claim.keys):
            return Finding(Grade.STATED, quotes=quotes)
    is_bare = len(claim.terms) <= BARE_TERMS and not claim.keys & topic
    if is_bare and len(topic & known) < TOO_LITTLE * len(topic):
        return Finding(Grade.DOUBTFUL, "the source has these words, but not beside those of the question", quotes)
    if _is_stated(claim, quoted[0], headings):
        return Finding(Grade.STATED, quotes=as_quotes(chosen[:1], sources))
    grade, reason = _grade_wording(claim, quoted, known)
    return Finding(grade, reason, quotes)


def refute(
    claim: Statement, chosen: Sequence[Sentence], sources: Sequence[Evidence], derived: frozenset[str]
) -> str | None:
    """Why these sentences cannot bear the claim out, whatever a model thinks."""
    quoted = [sentence.statement for sentence in chosen]
    known = derived.union(*(source.keys for source in sources))
    missing = [term.written for term in claim.terms if term.kind != "word" and term.key not in known]
    if missing:
        rival = conflicts.rival_number(claim, quoted[0]) if quoted else None
        return rival or f"the source does not have {', '.join(list(dict.fromkeys(missing))[:5])}"
    return conflicts.denial(claim, quoted) or conflicts.other_unit(claim, quoted)


def _is_stated(claim: Statement, lead: Statement, headings: frozenset[str]) -> bool:
    own = [term for term in claim.terms if term.key in lead.keys or term.key not in headings]
    denials = [sum(clause.denied is not None for clause in each.clauses) for each in (claim, lead)]
    if denials[0] != denials[1] or 2 * len(own) < len(claim.terms):
        return False
    if [(term.key, term.role) for term in own] == [(term.key, term.role) for term in lead.terms]:
        return True
    if not conflicts.in_same_phrases(own, lead, may_turn=claim.equates):
        return False
    return _grade_wording(claim, [lead], lead.keys | headings)[0] is Grade.LIKELY


def _grade_wording(claim: Statement, quoted: Sequence[Statement], known: frozenset[str]) -> tuple[Grade, str]:
    share = len(claim.keys & known) / len(claim.keys)
    if share < TOO_LITTLE:
        return Grade.UNLIKELY, "the source does not say it"
    conflict = (
        conflicts.rival_number(claim, quoted[0])
        or conflicts.misplaced_number(claim, quoted)
        or conflicts.mixed_records(claim, quoted)
        or conflicts.opposite(claim, quoted)
        or conflicts.reversed_direction(claim, quoted[0])
    )
    if conflict:
        return Grade.UNLIKELY, conflict
    swapped = conflicts.substitution(claim, quoted[0], known)
    if swapped:
        own, theirs = swapped
        grade = Grade.UNLIKELY if _is_capital(own) and _is_capital(theirs) else Grade.DOUBTFUL
        return grade, f"the source has {theirs.written!r} where this has {own.written!r}"
    qualified = conflicts.qualifier(claim, known) or conflicts.hedge(claim, quoted[0])
    if qualified:
        return Grade.DOUBTFUL, qualified
    denies = any(clause.denied is not None for clause in claim.clauses)
    if denies and all(clause.denied is None for statement in quoted for clause in statement.clauses):
        return Grade.DOUBTFUL, "the source denies nothing of the kind"
    opening = claim.terms[0]
    is_short = len(claim.terms) < SHORT_TERMS
    if is_short and opening.key not in known and _is_capital(opening):  # a name, for all code can tell
        return Grade.DOUBTFUL, f"the source does not have {opening.written}"
    has_new_clause = any(not clause.keys & known for clause in claim.clauses[1:])
    if has_new_clause or share < (ENOUGH_IF_SHORT if is_short else ENOUGH):
        return Grade.DOUBTFUL, "only part of it is in the source's words"
    return Grade.LIKELY, ""


def _is_capital(term: Term) -> bool:
    return term.written[0].isupper()

"""The ways in which a claim can use a source's words and say something else. Each rule gives its reason, or None."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest

from tercet.retrieval.support.terms import OWNER, Clause, Statement, Term, stem

LONGEST_ALIGNED = 200  # terms; aligning is quadratic, and a longer run is no sentence
# One of these that the source lacks changes when or how much, however well the other words match.
_QUALIFIERS = frozenset(
    map(
        stem,
        """all always every only most least must same following next previous
        minute hour day week month year""".split(),  # noqa: SIM905
    )
)
_UNITS = frozenset(
    map(
        stem,
        """minute hour day week month year percent dollar euro pound yen cent
        mm cm km mile inch mg kg ton ml kb mb gb tb""".split(),  # noqa: SIM905
    )
)
_NEGATING = ("un", "non", "dis", "in", "im", "il", "ir")
TERMS_FOR_A_BREAK = 5
_HEDGES = frozenset(
    map(
        stem,
        """rarely seldom hardly allegedly reportedly supposedly might possibly perhaps almost nearly refused failed
        denied plans intends hopes proposed wrongly falsely myth former""".split(),  # noqa: SIM905
    )
)
_OPPOSITES = [
    [frozenset(map(stem, side.split())) for side in pair.split("/")]
    for pair in (
        "before earlier prior within / after later",
        "more higher above larger greater longer most maximum / less fewer lower below smaller shorter least minimum",
        "rise rose risen increase grow grew gain / fall fell fallen decrease decline drop shrank reduce",
        "allowed permitted / forbidden prohibited banned disallowed",
        "required mandatory must / optional may",
        "accept approve / reject refuse denied",
        "include / exclude",
        "win won / lose lost",
        "buy bought / sell sold",
        "open / closed",
        "enable / disable",
        "succeed passed / fail",
        "profit / loss",
        "true / false",
    )
]


def denial(claim: Statement, quoted: Sequence[Statement]) -> str | None:
    """One of them denies what the other states."""
    clauses = [clause for statement in quoted for clause in statement.clauses]
    for own in claim.clauses:
        most = max((len(own.keys & clause.keys) for clause in clauses), default=0)
        nearest = [clause for clause in clauses if len(own.keys & clause.keys) == most]
        if most >= min(2, len(own.keys)) and all(_denies(own, clause) or _denies(clause, own) for clause in nearest):
            return "the source denies it" if own.denied is None else "the source states what this denies"
    return None


def rival_number(claim: Statement, lead: Statement) -> str | None:
    """The sentence that best matches the claim has another number in the same place."""
    for own, neighbours in _numbers(claim):
        if own.key in lead.keys:
            continue
        for other, around in _numbers(lead):
            if other.key not in claim.keys and neighbours & around and _is_year(own) == _is_year(other):
                return f"the source says {other.written}, not {own.written}"
    return None


def other_unit(claim: Statement, quoted: Sequence[Statement]) -> str | None:
    """'16 days', where the source has '16 weeks'."""
    theirs = [amount for statement in quoted for amount in _amounts(statement)]
    for number, unit in _amounts(claim):
        units = [other for same, other in theirs if same.key == number.key]
        if units and stem(unit) not in map(stem, units):
            return f"the source says {number.written} {units[0]}, not {unit}"
    return None


def misplaced_number(claim: Statement, quoted: Sequence[Statement]) -> str | None:
    """The source has the number, but gives it to something else: '16 weeks for staff, and 52 for managers'."""
    clauses = [clause for statement in quoted for clause in statement.clauses]
    for own in claim.clauses:
        numbers = {term.key for term in own.terms if term.kind == "number"}
        subject = own.keys - numbers
        holders = [clause for clause in clauses if clause.keys & numbers]
        best_holder = max((len(subject & clause.keys) for clause in holders), default=len(subject))
        for clause in clauses:
            others = [term for term in clause.terms if term.kind == "number" and term.key not in claim.keys]
            if others and len(subject & clause.keys) > best_holder and _counts_alike(own, clause):
                return f"the source gives {others[0].written} for this"
    return None


def substitution(claim: Statement, lead: Statement, known: frozenset[str]) -> tuple[Term, Term] | None:
    """A term that stands in another's place. It may be a synonym, an opposite, or two parties changing roles."""
    own, theirs = claim.terms[:LONGEST_ALIGNED], lead.terms[:LONGEST_ALIGNED]
    matcher = SequenceMatcher(None, [term.key for term in own], [term.key for term in theirs], autojunk=False)
    changes = [change for change in matcher.get_opcodes() if change[0] == "replace"]
    matched = sum(block.size for block in matcher.get_matching_blocks())
    before = [term.key for term in theirs[: matcher.get_matching_blocks()[0].b]]
    for _, start, end, their_start, _ in changes:
        if claim.equates and before[start - end :] == [term.key for term in own[start:end]]:
            continue  # 'A is B', where the source has 'B is A'
        new = [term for term in own[start:end] if term.key not in known or term.written[0].isupper()]
        if new and len(changes) == 1 and matched + end - start == len(own) and end - start <= 2:
            return new[0], theirs[their_start]
    return _exchanged(own, theirs)


def opposite(claim: Statement, quoted: Sequence[Statement]) -> str | None:
    theirs = {term.key: term.written for statement in quoted for term in statement.terms}
    for sides in _OPPOSITES:
        for own, other in (sides, reversed(sides)):
            if claim.keys & own and not claim.keys & other and not own & theirs.keys():
                for key in other & theirs.keys():
                    return f"the source says {theirs[key]!r}"
    replaced = {word.lower() for key, word in theirs.items() if key not in claim.keys and len(word) > 3}
    for new in (term.written.lower() for term in claim.terms if term.key not in theirs):
        for word in replaced:
            if any(prefix + word == new or prefix + new == word for prefix in _NEGATING):
                return f"the source says {word!r}"
    return None


def reversed_direction(claim: Statement, lead: Statement) -> str | None:
    """'From Mons to Ghent', where the source has 'from Ghent to Mons'."""
    roles = {(term.role, term.key) for term in lead.terms}
    for term in claim.terms:
        other = {"from": "to", "to": "from"}.get(term.role)
        if (other, term.key) in roles and (term.role, term.key) not in roles:
            return f"the source says {other} {term.written}"
    return None


def qualifier(claim: Statement, known: frozenset[str]) -> str | None:
    added = [term.written for term in claim.terms if term.key in _QUALIFIERS and term.key not in known]
    return f"the source does not say {added[0]!r}" if added else None


def mixed_records(claim: Statement, quoted: Sequence[Statement]) -> str | None:
    """The names and numbers of one clause come from different rows of a table, or from sentences as alike."""
    for own in claim.clauses:
        written = {term.key for term in own.terms if term.kind != "word" or term.written[0].isupper()}
        facts = written & {term.key for each in quoted for term in each.terms if term.kind != "word"}
        holders = [each for each in quoted if facts & each.keys]
        if any(facts <= each.keys for each in holders):
            continue
        for first, second in pairwise(holders):
            if _are_parallel(first, second):
                return "its parts come from different entries in the source"
    return None


def hedge(claim: Statement, lead: Statement) -> str | None:
    """The source only half says it: 'rarely available', 'plans to open', "Alice's brother"."""
    for place, term in enumerate(lead.terms):
        following = {each.key for each in lead.terms[place + 1 : place + 3]}
        if term.key in claim.keys or not following & claim.keys:
            continue
        owner = lead.terms[place - 1] if place else None
        is_owned = owner and owner.role == OWNER and owner.key in claim.keys and not _owns(claim, owner.key)
        if term.key in _HEDGES or is_owned:
            return f"the source adds {term.written!r}"
    return None


def in_same_phrases(own: Sequence[Term], lead: Statement, may_turn: bool) -> bool:
    """Whether `lead` has all these terms in their roles, and side by side as they are here.

    A sentence with "is" `may_turn`, since 'A is B' says what 'B is A' does. A long one may join its phrases anew.
    """
    places: dict[str, list[int]] = {}
    for place, term in enumerate(lead.terms[:LONGEST_ALIGNED]):
        places.setdefault(term.key, []).append(place)
    if not 0 < len(own) <= LONGEST_ALIGNED or any(term.key not in places for term in own):
        return False
    if any((term.role == "by") not in {lead.terms[at].role == "by" for at in places[term.key]} for term in own):
        return False

    def are_joined(start: int, end: int) -> bool:
        return 0 < end - start <= 3 and all(term.kind == "word" for term in lead.terms[start + 1 : end])

    breaks, reached = 0, places[own[0].key]
    for term in own[1:]:
        reached = [end for end in places[term.key] if any(are_joined(start, end) for start in reached)]
        if not reached:
            breaks, reached = breaks + 1, places[term.key]
    return breaks <= max(int(may_turn), len(own) // TERMS_FOR_A_BREAK)


def _owns(claim: Statement, key: str) -> bool:
    return any(term.key == key and term.role == OWNER for term in claim.terms)


def _are_parallel(first: Statement, second: Statement) -> bool:
    """Whether they begin with the same label, or differ mainly in their names and numbers."""
    one, other = ({term.key for term in each.terms[1:] if term.kind == "word"} for each in (first, second))
    return first.clauses[0].keys == second.clauses[0].keys or 2 * len(one & other) >= len(one | other)


def _is_year(number: Term) -> bool:
    return len(number.written) == 4 and number.written[:2] in ("17", "18", "19", "20")


def _denies(clause: Clause, other: Clause) -> bool:
    if clause.denied is None or other.denied is not None:
        return False
    return not clause.denied or bool(other.keys.intersection(clause.denied[:2]))


def _numbers(statement: Statement) -> Iterator[tuple[Term, set[str]]]:
    """Each number, with the words on either side of it."""
    terms = statement.terms
    for place, term in enumerate(terms):
        if term.kind == "number":
            before = {f"{each.key} _" for each in terms[max(place - 1, 0) : place]}
            after = {f"_ {each.key}" for each in terms[place + 1 : place + 2]}
            yield term, before | after


def _amounts(statement: Statement) -> Iterator[tuple[Term, str]]:
    """Each number that has a unit, with that unit."""
    for term, following in zip_longest(statement.terms, statement.terms[1:]):
        if term.currency:
            yield term, term.currency
        elif term.kind == "number" and following and following.key in _UNITS:
            yield term, following.written.lower()


def _counts_alike(first: Clause, second: Clause) -> bool:
    around = [set().union(*(words for _, words in _numbers(Statement([each])))) for each in (first, second)]
    return bool(around[0] & around[1])


def _exchanged(own: Sequence[Term], theirs: Sequence[Term]) -> tuple[Term, Term] | None:
    """'Alice paid Bob', where the source has 'Bob paid Alice'."""
    places = {term.key: place for place, term in enumerate(theirs)}
    for first, middle, last in zip(own, own[1:], own[2:], strict=False):
        if middle.kind != "word" or any(term.key not in places for term in (first, middle, last)):
            continue
        before, between, after = (places[term.key] for term in (first, middle, last))
        passive = (last.role == "by") != (theirs[max(before, after)].role == "by")
        is_reversed = after < between < before and before - after <= 4
        is_kept = before < between < after and after - before == 2
        if (is_reversed and not passive) or (is_kept and passive):
            return first, last
    return None

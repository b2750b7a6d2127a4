"""Whether a reply answers its question at all."""

import re
from collections.abc import Sequence

from tercet.retrieval.support.quotes import Evidence
from tercet.retrieval.support.terms import parse

ON_TOPIC = 0.6  # the share of a question's terms that the passage holds; tuned on the even lines of the XQuAD questions
_ABOUT_SOURCES = r"(?:sources?|documents?|passages?|texts?|context|evidence|notes|information)"
_DECLINES = re.compile(
    rf"\b{_ABOUT_SOURCES}(?: \w+){{0,2}} (?:do|does|did)(?: not|n['’]t)(?: \w+ly)? "
    r"(?:say|state|mention|specify|contain|provide|hold|give|include|answer|address|cover|indicate)"
    rf"|\b(?:not|no \w+(?: is)?)(?: \w+ly)? (?:mentioned|stated|specified|provided|given|found) in(?: \w+){{0,2}} "
    rf"{_ABOUT_SOURCES}|\bthere is no (?:\w+ )?(?:information|mention)\b|\bI (?:cannot|can't|could not|do not|don't) "
    r"(?:find|answer|know|determine|have)|^\W*NOT[ _]FOUND\W*$",
    re.I,
)


def declines(sentence: str) -> bool:
    """Whether it only says that the answer was not found."""
    return bool(_DECLINES.search(sentence))


def addresses(question: str, answer: Sequence[str], sources: Sequence[Evidence], earlier: str = "") -> bool:
    """Whether one source holds most of the question's terms, and most of what the answer adds to them."""
    asked = parse(question).keys
    added = parse(" ".join(answer)).keys - asked
    for source in sources:
        if source.computed or (
            len(asked & source.keys) >= ON_TOPIC * len(asked) and 2 * len(added & source.keys) >= len(added)
        ):
            return True
    return False

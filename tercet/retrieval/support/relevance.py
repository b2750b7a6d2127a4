"""Whether a reply answers its question at all."""

import re
from collections.abc import Sequence

from tercet.retrieval.support.quotes import Evidence
from tercet.retrieval.support.terms import parse

ON_TOPIC = 0.3  # tuned on the even lines of the XQuAD questions
_ASKING = "many much name called type kind year please tell"  # words that a question has and its answer need not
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


def is_addressed(question: str, sources: Sequence[Evidence]) -> bool:
    """Whether some sentence, with its source's title, holds enough of the question's terms to be about it."""
    asked = parse(question).keys - parse(_ASKING).keys
    shared = (
        asked & (sentence.statement.keys | source.heading_keys) for source in sources for sentence in source.sentences
    )
    return any(source.computed for source in sources) or any(len(keys) >= ON_TOPIC * len(asked) for keys in shared)

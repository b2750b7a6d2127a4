"""All of chat's help for small models: they write the others' lines too, and leave code unfenced.

A capable model's replies have neither form, so most of this applies to every model.
"""

import ast
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from tercet.models.profile import Profile
from tercet.teams.messages import USER


class Words(NamedTuple):
    own: str
    cut: str = ""


def own_words(reply: str, name: str, names: Sequence[str], profile: Profile) -> Words:
    """Only a reply that opens with its speaker's label is a script. In any other, a label is part of what it says.

    A model of a few billion parameters may open its own words with anyone's label. Another's is kept in `cut`.
    """
    label = _label([name] if profile.can_judge else [*names, USER]).match(reply)
    if not label:
        return Words(reply)
    borrowed = "" if _label([name]).match(reply) else label[0].strip()
    reply = reply[label.end() :]
    others = _label([other for other in (*names, USER) if other != name])
    place, fenced, introduced = 0, False, False
    for line in reply.splitlines(keepends=True):
        if place and others.match(line) and not (fenced or introduced):
            return Words(reply[:place].strip(), f"{borrowed}\n{reply[place:]}".strip())
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        if line.strip() and not others.match(line):
            introduced = line.rstrip().endswith((":", "："))  # as in "The log says:"
        place += len(line)
    return Words(reply.strip(), borrowed)


def _label(names: Sequence[str]) -> re.Pattern[str]:
    named = "|".join(map(re.escape, names))
    return re.compile(rf"[ \t#*]{{0,12}}\[?(?:{named})\]?[ *]{{0,4}}[:：]\**[ \t]*")


def is_program(text: str) -> bool:
    """Whether a whole reply is Python that a model left unfenced. No prose both imports and parses."""
    if not text.startswith(("import ", "from ", "# ")):
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return len(statements) > 1 and any(isinstance(each, ast.Import | ast.ImportFrom) for each in statements)

"""All of chat's help for small models: they write the others' lines too, and leave code unfenced.

A capable model's replies have neither form, so only `_borrows_labels` depends on the model.
"""

import ast
import re
import warnings
from collections.abc import Sequence
from typing import NamedTuple

from tercet.models.profile import SMALL, Profile
from tercet.teams.messages import USER

KEEPS_ITS_ROLE_FROM = 6.5e9  # parameters. SmolLM3-3B opens its replies with "User:", whatever its prompt says


class Words(NamedTuple):
    own: str
    cut: str = ""


def _borrows_labels(profile: Profile) -> bool:
    """Whether the model may open its own words with another speaker's label."""
    return profile.name == SMALL.name or (profile.parameters or KEEPS_ITS_ROLE_FROM) < KEEPS_ITS_ROLE_FROM


def own_words(reply: str, name: str, names: Sequence[str], profile: Profile) -> Words:
    """Split a reply into the speaker's own words and those that it went on to write for the others.

    Only a reply that opens with its speaker's label is such a script. In any other, a label is part of what it says.
    A label that a small model has borrowed counts as its own, and is kept in `cut`.
    """
    label = _label([*names, USER] if _borrows_labels(profile) else [name]).match(reply)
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

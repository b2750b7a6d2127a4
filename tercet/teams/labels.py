"""A reply's own words, apart from the lines that it writes for the others."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tercet.teams.messages import USER


class Words(NamedTuple):
    own: str
    cut: str = ""


def own_words(reply: str, name: str, names: Sequence[str]) -> Words:
    """Only a reply that opens with its speaker's label is a script. In any other, a label is part of what it says."""
    label = _label([name]).match(reply)
    if not label:
        return Words(reply)
    reply = reply[label.end() :]
    others = _label([other for other in (*names, USER) if other != name])
    place, fenced, introduced = 0, False, False
    for line in reply.splitlines(keepends=True):
        if place and others.match(line) and not (fenced or introduced):
            return Words(reply[:place].strip(), reply[place:].strip())
        if line.lstrip().startswith(("```", "~~~")):
            fenced = not fenced
        if line.strip() and not others.match(line):
            introduced = line.rstrip().endswith((":", "："))  # as in "The log says:"
        place += len(line)
    return Words(reply.strip())


def _label(names: Sequence[str]) -> re.Pattern[str]:
    named = "|".join(map(re.escape, names))
    return re.compile(rf"[ \t#*]{{0,12}}\[?(?:{named})\]?[ *]{{0,4}}[:：]\**[ \t]*")

"""A reply's own words: apart from lines that it writes for the others, and from calls that it writes as text."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from tercet.teams.messages import USER

_CALL = re.compile(r'\{\s*"(?:tool|name)"\s*:\s*"([^"]*)"')
_EMPTY_WRAPPING = re.compile(r"```\w*[\s,\[\]]*```|</?tool_call>|\[[\s,]*\]")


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


def beside_calls(reply: str, tools: Sequence[str]) -> str:
    """The reply without the JSON of its calls to these tools, which the turn records as calls."""
    kept, place = [], 0
    for opening in islice(_CALL.finditer(reply), 200):
        if opening.start() >= place and opening[1] in tools:
            with suppress(ValueError, RecursionError):
                _, end = json.JSONDecoder(strict=False).raw_decode(reply, opening.start())
                kept.append(reply[place : opening.start()])
                place = end
    if not kept:
        return reply
    return _EMPTY_WRAPPING.sub("", "".join([*kept, reply[place:]])).strip()


def _label(names: Sequence[str]) -> re.Pattern[str]:
    named = "|".join(map(re.escape, names))
    return re.compile(rf"[ \t#*]{{0,12}}\[?(?:{named})\]?[ *]{{0,4}}[:：]\**[ \t]*")

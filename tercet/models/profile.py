"""What a model needs, so that help for a small one is not forced on a capable one."""

import re
from dataclasses import dataclass

SMALL_BELOW = 2e9  # parameters
_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([mb])(?![a-z0-9])", re.IGNORECASE)
_LEAST_SIZE = 5e7  # a name's "1m" is the length of its window


@dataclass(frozen=True)
class Profile:
    name: str
    worked_examples: bool  # it follows an example better than a rule
    passages: int  # the most that one prompt should show
    whole_passages: bool  # if not, a passage is cut down to its most relevant sentences
    writes_edits: bool  # it copies lines exactly enough for search and replace
    candidates: int  # the most solutions to try, in waves side by side
    judges_code: bool  # its tests and review comments are worth a call once the user's own checks have passed
    plans: bool  # its plan finds more than one search for the question does
    judges_sources: bool  # it can tell whether a source bears a sentence out


SMALL = Profile(
    "small",
    worked_examples=True,
    passages=3,
    whole_passages=False,
    writes_edits=False,
    candidates=13,
    judges_code=False,
    plans=False,
    judges_sources=False,
)
CAPABLE = Profile(
    "capable",
    worked_examples=False,
    passages=20,
    whole_passages=True,
    writes_edits=True,
    candidates=1,
    judges_code=True,
    plans=True,
    judges_sources=True,
)
PROFILES = {profile.name: profile for profile in (SMALL, CAPABLE)}


def profile_of(name: str, parameters: float | None = None) -> Profile:
    """By the model's size, which its provider reports or its name states. A model of unknown size is capable."""
    if parameters is None:
        stated = [float(count) * (1e9 if unit.lower() == "b" else 1e6) for count, unit in _SIZE.findall(name)]
        parameters = max((size for size in stated if size >= _LEAST_SIZE), default=None)
    return SMALL if parameters and parameters < SMALL_BELOW else CAPABLE

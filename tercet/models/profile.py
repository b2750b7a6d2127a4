"""What a model needs, so that help for a small one is not forced on a capable one."""

import re
from dataclasses import dataclass, replace

SMALL_BELOW = 2e9  # parameters
JUDGES_FROM = 6.5e9  # so that each model that is called 7B counts
_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([mb])(?![a-z0-9])", re.IGNORECASE)
_LEAST_SIZE = 5e7  # a name's "1m" is the length of its window


@dataclass(frozen=True)
class Profile:
    name: str
    writes_edits: bool  # it copies lines exactly enough for search and replace
    candidates: int  # the most solutions to try, in waves side by side
    judges_code: bool  # its tests and review comments are worth a call once the user's own checks have passed
    parameters: float | None = None  # the model's size, if it is known

    @property
    def judges_sources(self) -> bool:
        """Whether it can tell if a source bears a sentence out. Published figures put a 3B model near chance."""
        return self.name != "small" and (self.parameters or JUDGES_FROM) >= JUDGES_FROM


SMALL = Profile(
    "small",
    writes_edits=False,
    candidates=13,
    judges_code=False,
)
CAPABLE = Profile(
    "capable",
    writes_edits=True,
    candidates=1,
    judges_code=True,
)
PROFILES = {profile.name: profile for profile in (SMALL, CAPABLE)}


def profile_of(name: str, parameters: float | None = None) -> Profile:
    """By the model's size, which its provider reports or its name states. A model of unknown size is capable."""
    if parameters is None:
        stated = [float(count) * (1e9 if unit.lower() == "b" else 1e6) for count, unit in _SIZE.findall(name)]
        parameters = max((size for size in stated if size >= _LEAST_SIZE), default=None)
    return replace(SMALL if parameters and parameters < SMALL_BELOW else CAPABLE, parameters=parameters)

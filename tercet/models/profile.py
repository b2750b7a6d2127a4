"""How capable a model is. Each workflow chooses its strategy from this, in one place."""

import re
from dataclasses import dataclass, replace

SMALL_BELOW = 2e9  # parameters
JUDGES_FROM = 6.5e9  # so that each model that is called 7B counts
_SIZE = re.compile(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([mb])(?![a-z0-9])", re.IGNORECASE)
_LEAST_SIZE = 5e7  # a name's "1m" is the length of its window


@dataclass(frozen=True)
class Profile:
    name: str
    parameters: float | None = None  # the model's size, if it is known

    @property
    def can_judge(self) -> bool:
        """Whether `supported` or `verified` may rest on its judgement. Published figures put 3B near chance."""
        return self.name != "small" and (self.parameters or JUDGES_FROM) >= JUDGES_FROM


SMALL, CAPABLE = Profile("small"), Profile("capable")
PROFILES = {profile.name: profile for profile in (SMALL, CAPABLE)}


def profile_of(name: str, parameters: float | None = None) -> Profile:
    """By the model's size, which its provider reports or its name states. A model of unknown size is capable."""
    if parameters is None:
        stated = [float(count) * (1e9 if unit.lower() == "b" else 1e6) for count, unit in _SIZE.findall(name)]
        parameters = max((size for size in stated if size >= _LEAST_SIZE), default=None)
    return replace(SMALL if parameters and parameters < SMALL_BELOW else CAPABLE, parameters=parameters)

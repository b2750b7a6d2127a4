"""Who may speak next, and whom a selector's reply names."""

from collections.abc import Sequence
from dataclasses import dataclass

from tercet.errors import BadReply
from tercet.models.replies import read_choice
from tercet.teams.messages import ChatMessage
from tercet.teams.team import Agent, Team


@dataclass(frozen=True)
class GroupChat:
    """What a callable selector is given, after the last speaker."""

    agents: list[Agent]
    messages: Sequence[ChatMessage]

    @property
    def agent_names(self) -> list[str]:
        return [agent.name for agent in self.agents]

    def agent_by_name(self, name: str) -> Agent | None:
        return next((agent for agent in self.agents if agent.name == name), None)


def eligible(team: Team, last: str | None) -> list[str]:
    """Return who may follow `last`, in list order starting after them."""
    names = [agent.name for agent in team.agents]
    if last not in names:
        return names
    after = names.index(last) + 1
    names = names[after:] + names[:after]
    if team.allowed_transitions is not None:
        names = [name for name in names if name in team.allowed_transitions.get(last, [])]
    repeats = team.allow_repeat_speaker
    if len(team.agents) > 1 and not (repeats if isinstance(repeats, bool) else last in repeats):
        names = [name for name in names if name != last]
    return names


def read_speaker(reply: str, team: Sequence[str], names: Sequence[str]) -> str:
    """Return the one of `names` that the reply picks. With the whole `team`, "Senior Writer" is not "Writer"."""
    try:
        name = read_choice(reply, team)
    except BadReply:
        name = None
    if name is None or name not in names:
        raise BadReply(f"name exactly one of: {', '.join(names)}.")
    return name

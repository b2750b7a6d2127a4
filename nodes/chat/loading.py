"""A team as plain JSON and back, and what a team that arrives as input is not allowed to do."""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from tercet.errors import InputError, suggest, validated
from tercet.files import permit, read_config
from tercet.models.settings import OBJECT
from tercet.nodes.chat.team import METHODS, Team
from tercet.prompts import FOLDER

LOST = "<python>:"  # marks a callable that has no import path
HARMLESS = ("calculator", "ask")


def bundled_teams() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "teams").glob("*.yaml"))}


def load_team(team: Team | dict[str, Any] | str | Path, allow: Sequence[str] | None = None) -> Team:
    """A Team, its JSON, a bundled name, or a file, which must lie in `allow` if that is given."""
    if isinstance(team, Team | dict):
        return validated(Team, team, "team")
    bundled = bundled_teams()
    if str(team).lower() in bundled and not Path(team).is_file():
        return validated(Team, read_config(bundled[str(team).lower()]), str(team))
    path = Path(team).expanduser() if allow is None else permit(team, allow)
    if not path.is_file():
        raise InputError(f"{team} is neither a team file nor a bundled team. {suggest(str(team), bundled)}")
    return validated(Team, read_config(path), str(team))


def as_json(team: Team) -> dict[str, Any]:
    def plain(part: Any, **more: Any) -> dict[str, Any]:
        fields = {key: getattr(part, key) for key in part.model_fields_set} | more
        if callable(part.is_termination_msg):
            fields["is_termination_msg"] = {"function": _path(part.is_termination_msg)}
        return {
            key: value for key, value in fields.items() if value not in (None, "") and (key, value) != ("tools", [])
        }

    agents = [
        plain(
            agent,
            model=agent.model if isinstance(agent.model, str | None) else f"{OBJECT}{agent.name}",
            tools=[_path(tool) for tool in agent.tools],
            function=agent.function and _path(agent.function),
            code_execution_config=agent.code_execution_config and agent.code_execution_config.model_dump(),
        )
        for agent in team.agents
    ]
    return plain(team, agents=agents, speaker_selection_method=_path(team.speaker_selection_method))


def powers(team: Team) -> Iterator[str]:
    """Everything in the team that imports or runs code."""
    for part in (team, *team.agents):
        if callable(test := part.is_termination_msg) or (test and "function" in test):
            yield _path(test if callable(test) else test["function"])
    if team.speaker_selection_method not in METHODS:
        yield _path(team.speaker_selection_method)
    for agent in team.agents:
        yield from (_path(tool) for tool in [*agent.tools, agent.function] if tool and tool not in HARMLESS)
        if agent.code_execution_config:
            yield from ["executor", *["network"] * agent.code_execution_config.network]


def check_restorable(team: Team) -> None:
    """Refuse a stored team whose callables were left behind in the program that made it."""
    if lost := [power.removeprefix(LOST) for power in powers(team) if power.startswith(LOST)]:
        raise InputError(
            f"This team uses {', '.join(lost)}, which cannot be imported by name. "
            "Start or resume the run from the Python program that defines it, with build_graph(team=...)."
        )


def check_allowed(team: Team) -> None:
    check_restorable(team)
    allowed = [entry.strip() for entry in os.environ.get("TERCET_ALLOW_CODE", "").split(",")]
    if refused := [power for power in powers(team) if power not in allowed]:
        raise InputError(
            f"A team that arrives as input may not use {refused[0]!r}. "
            "Pass the team to build_graph(team=...), or add that name to TERCET_ALLOW_CODE."
        )


def _path(value: Any) -> str:
    if isinstance(value, str):
        return value
    inner = getattr(value, "func", None) or value  # a LangChain tool keeps its function there
    module, name = getattr(inner, "__module__", ""), getattr(inner, "__qualname__", type(value).__name__)
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return f"{module}:{name}"
    return f"{LOST}{name}"

"""A team from its file or its JSON, with the teams and folders that it names."""

import os
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tercet.errors import InputError, suggest
from tercet.files import expanded, permit, read_config
from tercet.prompts import FOLDER
from tercet.teams.team import Agent, Research, Team, all_agents
from tercet.validation import validated

MAX_DEPTH = 8
MAX_TEAMS = 1000

Given = Team | dict[str, Any] | str | Path


def bundled_teams() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "teams").glob("*.yaml"))}


def load_team(given: Given, allow: Sequence[str] | None = None) -> Team:
    """Load a Team, its JSON, a bundled name or a file. The teams that it names are read, and its paths made absolute.

    If `allow` is given, every file and folder must lie in it.
    """
    return _load(given, Path(), allow, 0)


def _load(given: Given, beside: Path, allow: Sequence[str] | None, depth: int) -> Team:
    if depth > MAX_DEPTH:
        raise InputError(f"Teams lie more than {MAX_DEPTH} deep inside each other. Does one of them name itself?")
    if isinstance(given, Team | dict):
        team = validated(Team, given, "team")
    else:
        team, beside = _read(given, beside, allow)
    for part in team.parts():
        if part.team:
            part.team = _load(part.team, beside, allow, depth + 1)
            if any(islice(team.teams(), MAX_TEAMS, None)):
                raise InputError(f"A team may hold at most {MAX_TEAMS:,} teams.")
    if any(team.of_chat(number).chats for number in range(len(team.chats))):
        raise InputError("chats: a chat's team cannot be a sequence itself. List its chats here.")
    for agent in team.agents:
        execution = agent.code_execution_config
        if execution and execution.work_dir:
            execution.work_dir = _existing(execution.work_dir, beside, allow, "work_dir")
        for research in _research(agent):
            research.docs = [_existing(path, beside, allow, "docs") for path in research.docs]
    return team


def _read(name: str | Path, beside: Path, allow: Sequence[str] | None) -> tuple[Team, Path]:
    """Return the team, and the folder in which its relative paths are also looked for."""
    bundled, path = bundled_teams(), _located(str(name), beside)
    if str(name).lower() in bundled and not os.path.isfile(path):  # noqa: PTH113
        return validated(Team, read_config(bundled[str(name).lower()]), str(name)), Path()
    if allow is not None:
        path = permit(path, allow)
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{str(name)[:200]} is neither a team file nor a bundled team. {suggest(str(name), bundled)}")
    return validated(Team, read_config(path), str(name)), path.parent


def _located(name: str, beside: Path) -> Path:
    """Look for a path beside the team file, then in the current folder. `os.path` takes any text without raising."""
    if "\0" in name:
        raise InputError(f"{name[:200]!r} is not a path.")
    path = expanded(name)
    return beside / path if os.path.exists(beside / path) else path  # noqa: PTH110


def _existing(name: str, beside: Path, allow: Sequence[str] | None, key: str) -> str:
    path = _located(name, beside)
    if allow is not None:
        permit(path, allow)
    if not os.path.exists(path):  # noqa: PTH110
        raise InputError(f"{key}: {name[:200]} does not exist. Check the path.")
    return str(path.resolve())


def _research(agent: Agent) -> list[Research]:
    return [tool for tool in agent.tools if isinstance(tool, Research)]


def documents_of(team: Team) -> list[str]:
    return [path for agent in all_agents(team) for research in _research(agent) for path in research.docs]

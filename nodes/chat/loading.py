"""A team from its file, as plain JSON and back, and what a team that arrives as input is not allowed to do."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from tercet.errors import InputError, suggest
from tercet.files import digest, permit, read_config
from tercet.nodes.chat.team import METHODS, Agent, Research, Team
from tercet.nodes.chat.typed import as_json_schema
from tercet.prompts import FOLDER
from tercet.tools.servers import stored_servers
from tercet.validation import validated

LOST = "<python>:"  # marks a callable that has no import path
HARMLESS = ("calculator", "ask")
MAX_DEPTH = 8
MAX_TEAMS = 1000

Given = Team | dict[str, Any] | str | Path


def bundled_teams() -> dict[str, Path]:
    return {path.stem: path for path in sorted((FOLDER / "teams").glob("*.yaml"))}


def load_team(given: Given, allow: Sequence[str] | None = None) -> Team:
    """A Team, its JSON, a bundled name or a file, with the teams that it names read and its paths made absolute.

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
    """The team, and the folder in which its relative paths are also looked for."""
    bundled, path = bundled_teams(), _located(str(name), beside)
    if str(name).lower() in bundled and not os.path.isfile(path):  # noqa: PTH113
        return validated(Team, read_config(bundled[str(name).lower()]), str(name)), Path()
    if allow is not None:
        path = permit(path, allow)
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{str(name)[:200]} is neither a team file nor a bundled team. {suggest(str(name), bundled)}")
    return validated(Team, read_config(path), str(name)), path.parent


def _located(name: str, beside: Path) -> Path:
    """Beside the team file if it is there, and else in the current folder. `os.path` takes any text without raising."""
    if "\0" in name:
        raise InputError(f"{name[:200]!r} is not a path.")
    path = Path(os.path.expanduser(name))  # noqa: PTH111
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


def all_agents(team: Team) -> list[Agent]:
    return [agent for each in team.teams() for agent in each.agents]


def documents_of(team: Team) -> list[str]:
    return [path for agent in all_agents(team) for research in _research(agent) for path in research.docs]


def model_objects(team: Team) -> dict[str, Any]:
    """The agents' LangChain models, by the names that stand for them in state."""
    objects: dict[str, Any] = {}
    for agent in all_agents(team):
        if isinstance(agent.model, str | None):
            continue
        if objects.setdefault(str(agent.model_name), agent.model) is not agent.model:
            raise InputError(f"Two agents named {agent.name} have different model objects. Rename one of them.")
    return objects


def as_json(team: Team) -> dict[str, Any]:
    chats = [{"team": as_json(team.of_chat(number)), "message": chat.message} for number, chat in enumerate(team.chats)]
    if chats:
        return _plain(team, chats=chats)
    agents = [_agent_as_json(agent) for agent in team.agents]
    return _plain(team, agents=agents, speaker_selection_method=_path(team.speaker_selection_method))


def _agent_as_json(agent: Agent) -> dict[str, Any]:
    execution = agent.code_execution_config
    tools = [{"ask": tool.model_dump()} if isinstance(tool, Research) else _path(tool) for tool in agent.tools]
    return _plain(
        agent,
        model=agent.model_name,
        tools=tools or None,
        function=agent.function and _path(agent.function),
        code_execution_config=execution and execution.model_dump(),
        mcp_servers=stored_servers(agent.mcp_servers) or None,
        output_schema=None if agent.output_schema is None else as_json_schema(agent.output_schema),
        team=as_json(agent.team) if isinstance(agent.team, Team) else None,
    )


def _plain(part: Team | Agent, **converted: Any) -> dict[str, Any]:
    fields = {key: getattr(part, key) for key in sorted(part.model_fields_set)} | converted
    if callable(part.is_termination_msg):
        fields["is_termination_msg"] = {"function": _path(part.is_termination_msg)}
    return {key: value for key, value in fields.items() if value not in (None, "")}


def shape_of(stored: dict[str, Any]) -> str:
    """Is the same for two teams whose agents have the same names, chat by chat."""
    names = [agent["name"] for agent in stored.get("agents", [])]
    return digest(names, [shape_of(chat["team"]) for chat in stored.get("chats", [])])


def powers(whole: Team) -> Iterator[str]:
    """Everything in the team that imports or runs code."""
    for team in whole.teams():
        for test in filter(None, (part.is_termination_msg for part in (team, *team.agents))):
            if callable(test) or "function" in test:
                yield _path(test if callable(test) else test["function"])
        if team.speaker_selection_method not in METHODS:
            yield _path(team.speaker_selection_method)
    for agent in all_agents(whole):
        for tool in filter(None, [*agent.tools, agent.function]):
            if not isinstance(tool, Research) and tool not in HARMLESS:
                yield _path(tool)
        if agent.mcp_servers:
            yield "mcp"
        if agent.code_execution_config:
            yield "executor"
        if agent.code_execution_config and agent.code_execution_config.network:
            yield "network"


def check_restorable(team: Team) -> None:
    """Refuse a stored team whose callables were left behind in the program that made it."""
    lost = [power.removeprefix(LOST) for power in powers(team) if power.startswith(LOST)]
    if lost:
        raise InputError(
            f"This team uses {', '.join(lost)}, which cannot be imported by name. "
            "Start or resume the run from the Python program that defines it, with build_graph(team=...)."
        )


def check_allowed(team: Team) -> None:
    check_restorable(team)
    allowed = [entry.strip() for entry in os.environ.get("TERCET_ALLOW_CODE", "").split(",")]
    refused = [power for power in powers(team) if power not in allowed]
    if refused:
        raise InputError(
            f"A team that arrives as input may not use {refused[0]!r}. "
            "Pass the team to build_graph(team=...), or add that name to TERCET_ALLOW_CODE."
        )


def _path(value: Any) -> str:
    if isinstance(value, str):
        return value
    # A LangChain tool keeps its function in one of these.
    inner = getattr(value, "func", None) or getattr(value, "coroutine", None) or value
    module, name = getattr(inner, "__module__", ""), getattr(inner, "__qualname__", type(value).__name__)
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return f"{module}:{name}"
    return f"{LOST}{name}"

"""What in a team imports or runs code, and whether a team that arrives as input may do so."""

from collections.abc import Iterator

from tercet.environment import variable
from tercet.errors import InputError
from tercet.teams.stored import LOST, import_path
from tercet.teams.team import METHODS, Research, Team, all_agents

HARMLESS = ("calculator", "ask")


def privileges(whole: Team) -> Iterator[str]:
    """Yield the name of everything in the team that imports or runs code."""
    for team in whole.teams():
        for test in filter(None, (part.is_termination_msg for part in (team, *team.agents))):
            if callable(test) or "function" in test:
                yield import_path(test if callable(test) else test["function"])
        if team.speaker_selection_method not in METHODS:
            yield import_path(team.speaker_selection_method)
    for agent in all_agents(whole):
        for tool in filter(None, [*agent.tools, agent.function]):
            if not isinstance(tool, Research) and tool not in HARMLESS:
                yield import_path(tool)
        if agent.mcp_servers:
            yield "mcp"
        if agent.code_execution_config:
            yield "executor"
        if agent.code_execution_config and agent.code_execution_config.network:
            yield "network"


def check_restorable(team: Team) -> None:
    """Refuse a stored team whose callables were left behind in the program that made it."""
    lost = [privilege.removeprefix(LOST) for privilege in privileges(team) if privilege.startswith(LOST)]
    if lost:
        raise InputError(
            f"This team uses {', '.join(lost)}, which cannot be imported by name. "
            "Start or resume the run from the Python program that defines it, with build_graph(team=...)."
        )


def check_allowed(team: Team) -> None:
    check_restorable(team)
    allowed = [entry.strip() for entry in variable("TERCET_ALLOW_CODE").split(",")]
    refused = [privilege for privilege in privileges(team) if privilege not in allowed]
    if refused:
        raise InputError(
            f"A team that arrives as input may not use {refused[0]!r}. "
            "Pass the team to build_graph(team=...), or add that name to TERCET_ALLOW_CODE."
        )

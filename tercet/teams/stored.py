"""A team as a run stores it: plain JSON, with import paths in place of callables."""

import sys
from typing import Any

from tercet.errors import InputError
from tercet.files import digest
from tercet.teams.team import Agent, Research, Team, all_agents
from tercet.teams.typed import as_json_schema
from tercet.tools.servers import stored_servers

LOST = "<python>:"  # marks a callable that has no import path


def model_objects(team: Team) -> dict[str, Any]:
    """Return the agents' LangChain models, by the names that stand for them in state."""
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
    return _plain(team, agents=agents, speaker_selection_method=import_path(team.speaker_selection_method))


def _agent_as_json(agent: Agent) -> dict[str, Any]:
    execution = agent.code_execution_config
    tools = [{"ask": tool.model_dump()} if isinstance(tool, Research) else import_path(tool) for tool in agent.tools]
    return _plain(
        agent,
        model=agent.model_name,
        tools=tools or None,
        function=agent.function and import_path(agent.function),
        code_execution_config=execution and execution.model_dump(),
        mcp_servers=stored_servers(agent.mcp_servers) or None,
        output_schema=None if agent.output_schema is None else as_json_schema(agent.output_schema),
        team=as_json(agent.team) if isinstance(agent.team, Team) else None,
    )


def _plain(part: Team | Agent, **converted: Any) -> dict[str, Any]:
    fields = {key: getattr(part, key) for key in sorted(part.model_fields_set)} | converted
    if callable(part.is_termination_msg):
        fields["is_termination_msg"] = {"function": import_path(part.is_termination_msg)}
    return {key: value for key, value in fields.items() if value not in (None, "")}


def shape_of(stored: dict[str, Any]) -> str:
    """Return a digest that is the same for two teams whose agents have the same names, chat by chat."""
    names = [agent["name"] for agent in stored.get("agents", [])]
    return digest(names, [shape_of(chat["team"]) for chat in stored.get("chats", [])])


def import_path(value: Any) -> str:
    if isinstance(value, str):
        return value
    # A LangChain tool keeps its function in one of these.
    inner = getattr(value, "func", None) or getattr(value, "coroutine", None) or value
    module, name = getattr(inner, "__module__", ""), getattr(inner, "__qualname__", type(value).__name__)
    if module != "__main__" and getattr(sys.modules.get(module), name, None) is value:
        return f"{module}:{name}"
    return f"{LOST}{name}"

"""Checking a chat's input, and setting the run up."""

import secrets
from typing import Any

from langchain_core.messages import convert_to_messages
from langchain_core.runnables import ensure_config
from langgraph.runtime import Runtime
from pydantic_core import to_jsonable_python

from tercet.errors import InputError
from tercet.models.messages import images_in
from tercet.nodes.chat.conversation import opening_for
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.state import ChatInput, ChatState
from tercet.nodes.chat.thread import from_langchain
from tercet.nodes.chat.tools import check_approvals, own_tools
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.runtime.state import checked_text
from tercet.teams.loading import bundled_teams, load_team
from tercet.teams.messages import ChatMessage, text_of
from tercet.teams.privileges import check_allowed, privileges
from tercet.teams.stored import LOST, as_json, shape_of
from tercet.teams.team import Team, all_agents
from tercet.teams.work_dir import describe, survey
from tercet.tools.external import imported
from tercet.validation import validated


def check_input(options: Options, data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Refuse bad input before anything is stored. Return the run's title, and the input in its normal form."""
    if options.team and ensure_config().get("configurable", {}).get("checkpoint_ns"):
        data.pop("team", None)  # a parent graph's key of that name
    if isinstance(data.get("team"), Team):
        data["team"] = as_json(load_team(data["team"]))
    if not isinstance(data.get("messages", []), list | tuple | None):
        data["messages"] = [data["messages"]]
    given = validated(ChatInput, data, "")
    team = _team(options, given)
    _check(options, team)
    try:
        messages = _messages(given, team)
    except (ValueError, NotImplementedError, KeyError, TypeError) as error:
        raise InputError(f"message: {str(error).splitlines()[0][:300]}") from None
    stored = as_json(team)
    if team.seed is None:
        stored["seed"] = secrets.randbits(32)
    values = {"context_variables": to_jsonable_python(given.context_variables)} if given.context_variables else {}
    return text_of(messages[-1]) or "(an image)", {"team": stored, "messages": tuple(messages), **values}


def _team(options: Options, given: ChatInput) -> Team:
    if given.team and options.team:
        raise InputError("This graph was built with a team, so its input cannot name another.")
    if options.team:
        return options.team
    if not given.team:
        raise InputError(f"team: name a team file, or one of {', '.join(bundled_teams())}.")
    team = load_team(given.team, options.allow)
    check_allowed(team)
    return team


def _check(options: Options, team: Team) -> None:
    """Find what would otherwise fail only at some agent's turn."""
    for privilege in privileges(team):
        if ":" in privilege and not privilege.startswith(LOST):
            imported(privilege, options.folder)
    for agent in all_agents(team):
        toolset = own_tools(options, agent)
        if not agent.mcp_servers:
            check_approvals(agent, toolset)
        for name, server in agent.mcp_servers.items():
            server.filled(name)
        if agent.code_execution_config and agent.code_execution_config.work_dir:
            survey(agent.code_execution_config.work_dir)


def _messages(given: ChatInput, team: Team) -> list[ChatMessage]:
    """Return any history, then the opening message."""
    messages = [from_langchain(each) for each in convert_to_messages(given.messages)]
    said = [each for each in messages if each["role"] != "remove"]
    removals = [each for each in messages if each["role"] == "remove"]
    if not said or _is_new(given.message, said):
        first_chats = team.chats and (team.chats[0].message or team.of_chat(0).message)
        text = given.message or team.message or first_chats or ""
        return [*removals, *said, opening_for(team.of_chat(0), checked_text(text))]
    opening = said[-1]
    if not images_in(opening["content"]):
        text = checked_text(text_of(opening))
        if isinstance(opening["content"], str) and not opening["id"]:
            opening["content"] = text
    if opening["role"] == "user" and not opening["name"]:
        opening["name"] = team.of_chat(0).sender or ""
    return [*removals, *said]


def _is_new(text: str, said: list[ChatMessage]) -> bool:
    """Whether `message` opens the chat. A parent graph keeps an answered one, and sends it beside newer messages."""
    if not text or text == said[-1]["content"]:
        return False
    return said[-1]["role"] != "user" or all(each["content"] != text.strip() for each in said)


@journaled("start", first=True)
def start(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    team, earlier, opening = team_in(state["team"], caller), state["progress"], state["messages"][-1]
    progress: dict[str, object] = {"opening": opening["id"], "shape": shape_of(state["team"])}
    update: Update = {"turn": {}, "summary": "", "progress": progress}
    if state.get("files"):
        update["files"] = {}  # every checkpoint would hold them again; the workspace has them all
    # A follow-up goes on with a sequence's last chat. Anything else begins anew.
    if earlier.get("shape") != progress["shape"]:
        progress |= {"chat": None, "since": None, "request": None, "first_values": None, "outdated": None}
        if team.chats:
            progress["request"] = text_of(opening)
            update["chats"] = []
    known = state["context_variables"]  # from the input, or from an earlier chat of this thread
    teams = [team.of_chat(number) for number in reversed(range(len(team.chats)))]
    values = {name: value for each in (*teams, team) for name, value in each.context_variables.items()}
    if new := {name: value for name, value in values.items() if name not in known}:
        update["context_variables"] = new
    folders = {agent.code_execution_config.work_dir for agent in all_agents(team) if agent.code_execution_config}
    progress["folder"] = "\n".join(describe(folder) for folder in sorted(folders) if folder) or None
    return update

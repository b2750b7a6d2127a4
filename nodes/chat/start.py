"""Checking a chat's input, and setting the run up."""

import secrets
from typing import Any
from zlib import crc32

from langchain_core.messages import convert_to_messages

from tercet.errors import InputError, validated
from tercet.nodes.chat.loading import as_json, bundled_teams, check_allowed, load_team, powers
from tercet.nodes.chat.state import USER, ChatInput, ChatState, Options, message
from tercet.nodes.chat.team import Team
from tercet.nodes.chat.tools import toolbox
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update
from tercet.runtime.state import checked_text
from tercet.tools.external import imported


def prepare(options: Options, data: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    if isinstance(data.get("team"), Team):
        data["team"] = as_json(data["team"])
    given = validated(ChatInput, data, "")
    if given.team and options.team:
        raise InputError("This graph was built with a team, so its input cannot name another.")
    if not (team := options.team):
        if not given.team:
            raise InputError(f"team: name a team file, or one of {', '.join(bundled_teams())}.")
        check_allowed(team := load_team(given.team, options.allow))
    for path in (power for power in powers(team) if ":" in power and power[0] != "<"):
        imported(path, options.folder)
    for agent in team.agents:
        toolbox(options, agent)
    try:
        earlier = [] if given.message else convert_to_messages(given.messages)
        text = checked_text(str(earlier[-1].text) if earlier else given.message or team.message)
    except (ValueError, NotImplementedError) as error:
        raise InputError(f"message: {str(error).splitlines()[0]}") from None
    said = [(each.name or (USER if each.type == "human" else "Assistant"), str(each.text)) for each in earlier[:-1]]
    said = [(name, content) for name, content in [*said, (team.sender or USER, text)] if content]
    messages = [
        message(f"{index}-{crc32(content.encode()):x}", name, content) for index, (name, content) in enumerate(said)
    ]
    messages[-1] |= {"role": "user", "id": (earlier and earlier[-1].id) or messages[-1]["id"]}
    stored = as_json(team)
    if team.seed is None:
        stored["seed"] = secrets.randbits(32)
    return text, {"team": stored, "messages": tuple(messages)}


def start(state: ChatState, caller: Caller) -> Update:
    return {"opening": len(state["messages"]) - 1, "turn": {}, "summary": ""}

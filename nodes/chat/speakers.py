"""A turn: by a model, a function, the code executor or a person."""

import json
from typing import Any, Literal

from langgraph.types import interrupt

from tercet.models.messages import Message, clip, size
from tercet.models.settings import OBJECT
from tercet.nodes.chat.executor import execute, latest_code
from tercet.nodes.chat.router import NO_REPLY
from tercet.nodes.chat.state import ChatState, Options, message
from tercet.nodes.chat.team import Agent, Team
from tercet.nodes.chat.tools import toolbox
from tercet.nodes.chat.transcript import own_words, render
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update
from tercet.tools.external import imported

MAX_TOOL_CALLS = 10  # in one turn


def speak(options: Options, state: ChatState, caller: Caller) -> Update:
    team = options.team_of(state, caller)
    agent = speaker_of(team, state)
    if agent.function:
        function = imported(agent.function, options.folder) if isinstance(agent.function, str) else agent.function
        copies = [dict(each) for each in state["messages"][state["opening"] :]]
        text = caller.once("function", lambda: "" if (reply := function(copies)) is None else str(reply))
        return _said(state, text, caller)
    if execution := agent.code_execution_config:
        if blocks := latest_code(state["messages"], agent.name):
            text, changes = caller.once(
                "execute", lambda: execute(blocks, state["workspace"], execution, options.sandbox)
            )
            return _said(state, text, caller) | {"workspace": changes}
        if not (agent.llm_config and (agent.system_message or agent.model)):
            return _said(state, "There is no code to run. Put it in a fenced python or sh block.", caller)
    return _ask_model(options, team, agent, state, caller) if agent.llm_config else _said(state, "", caller)


def _ask_model(options: Options, team: Team, agent: Agent, state: ChatState, caller: Caller) -> Update:
    uses = state["turn"].get("uses", [])
    tools = [tool.schema for tool in toolbox(options, agent).values()]
    model = agent.model if isinstance(agent.model, str | None) else f"{OBJECT}{agent.name}"

    def fit(room: int) -> list[Message]:
        exchange = []
        for number, use in enumerate(uses):
            call = json.dumps({"id": f"call{number:05}", "name": use["name"], "args": use["args"]})
            result = clip(use["result"] or "(nothing)", room // 2 // len(uses))
            exchange += [Message("assistant", "", call), Message("tool", result, call)]
        return render(team, agent, state["messages"], state["opening"], room - size(exchange)) + exchange

    reply = caller.say(Speaker(agent.name, model, tools), fit)
    text = reply.text
    if reply.tool_calls:
        if len(uses) + len(reply.tool_calls) <= MAX_TOOL_CALLS:
            return {
                "turn": state["turn"]
                | {"next": "approve" if agent.approve_tools else "tools", "calls": reply.tool_calls}
            }
        text = f"I stopped at the limit of {MAX_TOOL_CALLS} tool calls in one turn."
    return _said(state, own_words(text, agent.name, [each.name for each in team.agents]))


def after_agent(state: ChatState) -> Literal["router", "approve", "tools"]:
    return state["turn"]["next"] if state["turn"].get("calls") else "router"


def ask_person(options: Options, state: ChatState, caller: Caller) -> Update:
    turn, agent = state["turn"], speaker_of(options.team_of(state, caller), state)
    automatic = agent.llm_config or agent.function or agent.code_execution_config
    empty = "stops" if "stop" in turn else f"lets {agent.name} answer" if automatic else "passes"
    lead = f"The chat would now stop ({turn['stop']}). " if "stop" in turn else ""
    question = f"{lead}Your reply as {agent.name}? An empty reply {empty}, and exit stops."
    answer = interrupt({"kind": "message", "question": question, "agent": agent.name, "last": state["messages"][-1]})
    text = str(answer).strip()
    if text.lower() == "exit" or (not text and "stop" in turn):
        return {"turn": {"next": "summarize", "stop": "person" if text else turn["stop"]}}
    if not text:
        return {"turn": turn | {"next": "agent"}}
    return _said(state, text, by_person=True) | {"turn": {"next": "router"}}


def after_person(state: ChatState) -> Literal["router", "agent", "summarize"]:
    return state["turn"]["next"]  # type: ignore[no-any-return]


def speaker_of(team: Team, state: ChatState) -> Agent:
    return next(agent for agent in team.agents if agent.name == state["turn"]["speaker"])


def _said(state: ChatState, text: str, announce: Caller | None = None, **more: Any) -> Update:
    """`announce` shows a reply that no model streamed."""
    turn, text = state["turn"], text.strip() or NO_REPLY
    if announce:
        announce.emit({"event": "said", "agent": turn["speaker"], "text": text})
    said = message(
        len(state["messages"]), turn["speaker"], text, chosen_by=turn["why"], tool_uses=turn.get("uses"), **more
    )
    return {"messages": (said,)}

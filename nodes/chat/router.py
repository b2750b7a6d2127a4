"""The router: it ends the chat for a named reason, or hands the turn to the next speaker."""

from typing import Literal

from tercet.models.messages import Message
from tercet.nodes.chat.selection import select
from tercet.nodes.chat.state import ChatState, Options
from tercet.nodes.chat.stopping import is_repeating, is_termination, without_stop_word
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update

NO_REPLY = "(no reply)"


def route(options: Options, state: ChatState, caller: Caller) -> Update:
    team, messages = options.team_of(state, caller), state["messages"][state["opening"] :]
    replies, stop = messages[1:], None
    if replies and is_termination(team, replies[-1], options.folder):
        stop = "termination_message"
    if len(replies) >= team.max_replies():
        return _ending(stop or "round_limit")
    if not stop and team.stop_on_repetition and is_repeating(replies):
        stop = "repetition"
    if stop:
        people = [agent.name for agent in team.agents if agent.human_input_mode != "NEVER"]
        people = [name for name in people if name != replies[-1]["name"]] or people * (not replies[-1].get("by_person"))
        return (
            {"turn": {"next": "person", "speaker": people[0], "why": "person", "stop": stop}}
            if people
            else _ending(stop)
        )
    name, why = select(team, messages, state["team"].get("seed", 0), options.folder, caller)
    if not (agent := team.agent_by_name(name or "")):
        return _ending("person" if why == "manual" else "selector")
    return {"turn": {"next": "person" if agent.human_input_mode == "ALWAYS" else "agent", "speaker": name, "why": why}}


def _ending(reason: str) -> Update:
    return {"turn": {"next": "summarize", "stop": reason}}


def after_router(state: ChatState) -> Literal["agent", "person", "summarize"]:
    return state["turn"]["next"]  # type: ignore[no-any-return]


def summarize(options: Options, state: ChatState, caller: Caller) -> Update:
    messages, summary = state["messages"][state["opening"] :], ""
    if options.team_of(state, caller).summary_method == "reflection_with_llm":
        asked = lambda room: [Message("user", prompt("chat.summary", transcript=as_text(messages, room - 60)))]  # noqa: E731
        summary = caller.say(Speaker("Summary"), asked).text
    said = (without_stop_word(each["content"]) for each in reversed(messages) if each["content"] != NO_REPLY)
    return {
        "summary": summary or next(filter(None, said), messages[0]["content"]),
        "stop_reason": state["turn"]["stop"],
    }

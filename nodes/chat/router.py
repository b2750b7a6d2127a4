"""The router: it ends the chat for a named reason, or hands the turn to the next speaker."""

from typing import Literal, cast

from langgraph.runtime import Runtime

from tercet.nodes.chat.conversation import Conversation, conversation_of
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.selection import Choice, is_answered, replies_side_by_side, select
from tercet.nodes.chat.state import ChatState, Node, Progress, Turn
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.teams.executor import latest_code
from tercet.teams.messages import last_replies
from tercet.teams.stopping import is_repeating, is_termination
from tercet.teams.variables import filled, named_in

LAST_CODE = "code"  # why an executor speaks after a message that ends the chat


@journaled("router")
def route(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    conversation = conversation_of(state, caller)
    turn = _next_turn(conversation, caller)
    progress = _tell_variables(conversation, list(turn.get("speakers", {"": turn}).values()))
    return {"turn": turn, "progress": progress} if progress else {"turn": turn}


def after_router(state: ChatState) -> Literal["agent", "subteam", "person", "parallel", "summarize"]:
    return cast(Literal["agent", "subteam", "person", "parallel", "summarize"], state["turn"]["next"])


def _next_turn(conversation: Conversation, caller: Caller) -> Turn:
    stop = _reason_to_stop(conversation, caller)
    if len(conversation.chat) > conversation.team.max_replies():
        return _ending("round_limit" if stop in (None, "repetition") else stop)
    if stop is None:
        return _turn_of(conversation, select(conversation, caller))
    executor = _executor_with_work(conversation) if stop == "termination_message" else None
    if executor:
        return _turn_of(conversation, Choice(executor, LAST_CODE))
    person = _person_to_ask(conversation)
    return {"next": "person", "speaker": person, "why": "person", "stop": stop} if person else _ending(stop)


def _reason_to_stop(conversation: Conversation, caller: Caller) -> str | None:
    replies = conversation.chat[1:]
    if not replies:
        return None
    last, team = replies[-1], conversation.team
    ran_last_code = last.get("chosen_by") == LAST_CODE and not last.get("by_person")
    if ran_last_code or any(
        is_termination(team, each, conversation.folder, caller.loop) for each in last_replies(replies)
    ):
        return "termination_message"
    if is_answered(conversation):
        return "answered"
    if conversation.team.stop_on_repetition and is_repeating(replies):
        return "repetition"
    return None


def _executor_with_work(conversation: Conversation) -> str | None:
    """Return the executor that is to run the code in a message that also ends the chat."""
    last = conversation.chat[-1]
    if last.get("chosen_by") == LAST_CODE:
        return None
    executors = [agent.name for agent in conversation.team.agents if agent.code_execution_config]
    return next((name for name in executors if latest_code(last_replies(conversation.chat), name)), None)


def _person_to_ask(conversation: Conversation) -> str | None:
    """Return the person to ask before the chat stops: not the last speaker if possible, nor one who just typed."""
    last = conversation.chat[-1]
    people = [agent.name for agent in conversation.team.agents if agent.human_input_mode != "NEVER"]
    others = [name for name in people if name != last["name"]]
    if others:
        return others[0]
    return people[0] if people and not last.get("by_person") else None


def _turn_of(conversation: Conversation, choice: Choice) -> Turn:
    if choice.name is None and choice.why == "parallel":
        agents = [agent for agent in conversation.team.agents if replies_side_by_side(agent)]
        turns = [_turn_of(conversation, Choice(agent.name, "parallel")) for agent in agents]
        return {"next": "parallel", "speakers": {each["speaker"]: each | {"place": n} for n, each in enumerate(turns)}}
    agent = conversation.team.agent_by_name(choice.name or "")
    if agent is None:
        return _ending("person" if choice.why == "manual" else "selector")
    node: Node = "subteam" if agent.team else "agent"
    if agent.human_input_mode == "ALWAYS":
        node = "person"
    return {"next": node, "speaker": agent.name, "why": choice.why}


def _tell_variables(conversation: Conversation, turns: list[Turn]) -> Progress:
    """Give each turn its `news`, and return the change to what the agents have been told.

    A system message keeps the values of its agent's first turn, so that the start of its prompts stays the same.
    """
    first = dict(conversation.progress.get("first_values", {}))
    outdated = list(conversation.progress.get("outdated", []))
    for turn in turns:
        agent = conversation.team.agent_by_name(turn.get("speaker", ""))
        values = named_in(agent.system_message, conversation.variables) if agent else {}
        if agent and values and (first.setdefault(agent.name, values) != values or agent.name in outdated):
            lines = [line for line in agent.system_message.splitlines() if named_in(line, values)]
            turn["news"] = prompt("chat.changed", lines=filled("\n".join(lines), values))
            outdated = sorted({*outdated, agent.name})
    now: Progress = {"first_values": first, "outdated": outdated}
    return now if first and any(conversation.progress.get(key) != value for key, value in now.items()) else {}


def _ending(reason: str) -> Turn:
    return {"next": "summarize", "stop": reason}

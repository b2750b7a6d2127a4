"""A turn: by a model, a function, the code executor, an inner team or a person."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, cast

from langchain_core.messages import AIMessage
from langgraph.graph.message import push_message
from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt

from tercet.agent.history import Entry
from tercet.models.messages import images_in
from tercet.nodes.chat.conversation import Conversation, conversation_of
from tercet.nodes.chat.memory import remember
from tercet.nodes.chat.model_turn import Said, model_turn
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.state import ChatState
from tercet.nodes.chat.tools import decide, dispatch
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.teams.executor import PROGRAMS, Block, Changes, execute, latest_code
from tercet.teams.messages import NO_REPLY, ChatMessage, Details, ToolUse
from tercet.teams.team import Agent, Team, all_agents
from tercet.teams.variables import filled
from tercet.teams.work_dir import from_result
from tercet.tools.event_loop import settled
from tercet.tools.external import imported

MAX_BRIEF = 30_000  # tokens of the outer conversation that an inner team is given


@journaled("chat")
def speak(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    """The turn of a function or an executor, or one step of a model's turn."""
    caller = runtime.context
    conversation = conversation_of(state, caller)
    if "speaker" not in conversation.turn:  # as an edit of the state may leave it
        return {"turn": {"next": "router"}}
    agent = conversation.speaker
    blocks = latest_code(conversation.chat, agent.name) if agent.code_execution_config else []
    update: Update = {}
    if agent.function:
        said = _announced(conversation, _function_reply(conversation, caller), {}, caller)
    elif blocks:
        text, changes = _run_code(agent, blocks, state["workspace"], caller.options.sandbox, caller)
        written = [name for name, content in changes.items() if content is not None]
        said = _announced(conversation, text, {"files": written}, caller)
        update["workspace"] = changes
    elif agent.has_model:
        if memory := remember(conversation, caller):
            conversation = replace(conversation, progress=conversation.progress | memory)
            update["progress"] = memory
        outcome, history = model_turn(conversation, caller)
        update |= _added_steps(conversation, history)
        if not isinstance(outcome, Said):
            return update | {"turn": outcome}
        said = _reply(conversation, outcome.text, outcome.details)
        if not outcome.streamed:
            _stream(said, caller)
    else:
        said = _announced(conversation, prompt("chat.no_code") if agent.code_execution_config else "", {}, caller)
    return update | _end_turn(said, conversation)


def after_agent(state: ChatState) -> Literal["router", "agent", "approve", "parallel"] | list[Send]:
    return dispatch(state) if state["turn"].keys() & {"calls", "speakers"} else "router"


@journaled("chat")
def deliberate(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    """The turn of a team as an agent: it holds a chat of its own, whose summary is the agent's reply."""
    caller = runtime.context
    conversation = conversation_of(state, caller)
    team = conversation.speaker.team
    assert isinstance(team, Team)

    def run() -> dict[str, Any]:
        values = team.context_variables | dict(conversation.variables)
        sharing = team.model_copy(update={"context_variables": values}) if conversation.shares_variables else team
        graph = caller.options.chat_graph(sharing)
        result = caller.delegate(graph, {"messages": [("user", _brief(conversation, team, caller))]})
        said = [{key: value for key, value in each.items() if key != "id"} for each in result["messages"][1:]]
        changed = {name: value for name, value in result["context_variables"].items() if value != values.get(name)}
        return {"summary": result["summary"], "said": said, "files": result.get("files", {}), "variables": changed}

    result = caller.once("team", run)
    details: Details = {"deliberation": result["said"]}
    last = result["said"][-1] if result["said"] else {}
    if "data" in last and last["content"] == result["summary"]:
        details["data"] = last["data"]
    said = _announced(conversation, result["summary"], details, caller)
    changes = {"workspace": from_result(result["files"]), "context_variables": result.get("variables", {})}
    return changes | _end_turn(said, conversation)


def after_subteam(state: ChatState) -> Literal["router", "parallel"]:
    return "parallel" if "speakers" in state["turn"] else "router"


@journaled("chat")
def ask_person(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    """A person's turn. The run pauses for the answer."""
    caller = runtime.context
    conversation = conversation_of(state, caller)
    turn, agent = conversation.turn, conversation.speaker
    if "stop" in turn:
        lead, empty = f"The chat would now stop ({turn['stop']}). ", "stops"
    elif agent.llm_config or agent.function or agent.code_execution_config or agent.team:
        lead, empty = "", f"lets {agent.name} answer"
    else:
        lead, empty = "", "passes"
    question = f"{lead}Your reply as {agent.name}? An empty reply {empty}, and exit stops."
    answer = interrupt(
        {"kind": "message", "question": question, "agent": agent.name, "last": conversation.messages[-1]}
    )
    text = "exit" if answer is False else str(answer).strip()  # a refusal must not let an executor run
    if text.lower() == "exit":
        return {"turn": {"next": "summarize", "stop": "person"}}
    if text:
        return {"messages": (_reply(conversation, text, {"by_person": True}),), "turn": {"next": "router"}}
    if "stop" in turn:
        return {"turn": {"next": "summarize", "stop": turn["stop"]}}
    return {"turn": turn | {"next": "subteam" if agent.team else "agent"}}


def after_person(state: ChatState) -> Literal["router", "agent", "subteam", "summarize"]:
    return cast(Literal["router", "agent", "subteam", "summarize"], state["turn"]["next"])


def _end_turn(said: ChatMessage, conversation: Conversation) -> Update:
    """Return the update that adds the reply to the chat. One of a parallel round waits in `turn` for the others."""
    if "place" in conversation.turn:
        reply = said | {"reply_to": conversation.messages[-1]["id"]}
        return {"turn": {"speaker": said["name"], "reply": reply}}
    return {"messages": (said,), "turn": {"next": "router"}}


def _added_steps(conversation: Conversation, history: Sequence[Entry]) -> Update:
    """Return the update that stores the history's new entries. A plain reply needs none: its message holds it."""
    known, skipped = len(conversation.history), len(conversation.turn.get("migrated", []))
    is_plain = len(history) == 1 and history[0]["role"] == "assistant" and not history[0].keys() & {"calls", "thought"}
    entries = [] if is_plain else list(history[known:])
    if not entries and (known or conversation.reply_id not in conversation.steps):
        return {}
    return {"steps": {"id": conversation.reply_id, "start": known - skipped, "entries": entries}}


def _brief(conversation: Conversation, team: Team, caller: Caller) -> str | list[dict[str, Any]]:
    """Return the inner chat's opening: the conversation so far, in at most half of any inner agent's room."""
    agent = conversation.speaker
    rooms = [caller.room(Speaker(each.name, each.model_name)) for each in all_agents(team) if each.has_model]
    so_far = as_text(conversation, min([MAX_BRIEF, *(room // 2 for room in rooms)]))
    instructions = filled(agent.system_message, conversation.variables)
    text = prompt("chat.brief", conversation=so_far, name=agent.name, system_message=instructions).strip()
    images = [{"type": "image_url", "image_url": {"url": url}} for url in images_in(conversation.chat[0]["content"])]
    return [{"type": "text", "text": text}, *images] if images else text


def _reply(conversation: Conversation, text: str, details: Details) -> ChatMessage:
    """Return the message that ends the turn."""
    turn = conversation.turn
    message = {"id": conversation.reply_id, "role": "assistant", "name": turn["speaker"]}
    return cast(ChatMessage, {**message, "content": text.strip() or NO_REPLY, "chosen_by": turn["why"], **details})


def _announced(conversation: Conversation, text: str, details: Details, caller: Caller) -> ChatMessage:
    """Return the message for a reply that no model streamed, and show it to those who watch."""
    said = _reply(conversation, text, details)
    _stream(said, caller)
    is_shown = any(each["content"] == text for each in details.get("deliberation", [])[-1:])
    caller.emit({"event": "said", "agent": said["name"], "text": "(as above)" if is_shown else said["content"]})
    return said


def _stream(said: ChatMessage, caller: Caller) -> None:
    """Show the message under `stream_mode="messages"`, beside the replies that come token by token."""
    if caller.is_streamed:
        push_message(AIMessage(said["content"], id=said["id"], name=said["name"]), state_key=None)


def _function_reply(conversation: Conversation, caller: Caller) -> str:
    given = conversation.speaker.function
    function = imported(given, conversation.folder) if isinstance(given, str) else given
    assert function

    def call() -> str:
        answer = settled(function([dict(each) for each in conversation.chat]), caller.loop)
        return "" if answer is None else str(answer)

    return caller.once("function", call)


def _run_code(
    agent: Agent, blocks: list[Block], made: Mapping[str, str], mode: str, caller: Caller
) -> tuple[str, Changes]:
    """Run the code once a person has approved or edited it. Return the reply and the changes to the files."""
    config = agent.code_execution_config
    assert config
    lead = ""
    if agent.approve_tools:
        asked: list[ToolUse] = [{"name": "execute", "args": block._asdict()} for block in blocks]
        calls = decide(agent.name, f"{agent.name} wants to run:\n{_shown(blocks)}\n", asked)
        refusals = [call["result"] for call in calls if "result" in call]
        if refusals:
            return f"Nothing was run. {refusals[0]}", {}
        proposed, blocks = blocks, [_block_of(call) for call in calls]
        if not all(block.code and block.language in PROGRAMS for block in blocks):
            return "Nothing was run. The user's edit has no code in a language that can be run.", {}
        if blocks != proposed:
            lead = f"The user changed the code to:\n{_shown(blocks)}\n"
    text, changes = caller.once("execute", lambda: execute(blocks, made, config, mode))
    return lead + text, changes


def _block_of(call: ToolUse) -> Block:
    language = call["args"].get("language", call.get("proposed", {}).get("language"))
    return Block(str(language).lower(), str(call["args"].get("code", "")))


def _shown(blocks: Sequence[Block]) -> str:
    """Return the code indented and not fenced, so that no executor takes it for new code."""
    return "\n".join(textwrap.indent(block.code.rstrip(), "    ") for block in blocks)

"""A turn: by a model, a function, the code executor or a person."""

from typing import Literal, cast

from langchain_core.messages import AIMessage
from langgraph.graph.message import push_message
from langgraph.runtime import Runtime
from langgraph.types import Send, interrupt

from tercet.nodes.chat.code_turn import run_code
from tercet.nodes.chat.model_turn import Said, model_turn
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.scene import Scene, scene_of
from tercet.nodes.chat.state import ChatState
from tercet.nodes.chat.tools import dispatch
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.teams.code import latest_code
from tercet.teams.messages import NO_REPLY, ChatMessage, Details
from tercet.tools.external import imported
from tercet.tools.loop import settled


@journaled("chat")
def speak(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    scene = scene_of(state, caller)
    if "speaker" not in scene.turn:  # as an edit of the state may leave it
        return {"turn": {"next": "router"}}
    agent = scene.speaker
    blocks = latest_code(scene.chat, agent.name) if agent.code_execution_config else []
    update: Update = {}
    if agent.function:
        said = announced(scene, _function_reply(scene, caller), {}, caller)
    elif blocks:
        text, changes = run_code(agent, blocks, state["workspace"], caller.options.sandbox, caller)
        written = [name for name, content in changes.items() if content is not None]
        said = announced(scene, text, {"files": written}, caller)
        update["workspace"] = changes
    elif agent.has_model:
        outcome, update = model_turn(scene, caller)
        if not isinstance(outcome, Said):
            return update | {"turn": outcome}
        said = _reply(scene, outcome.text, outcome.details)
        if not outcome.streamed:
            _stream(said)
    else:
        said = announced(scene, prompt("chat.no_code") if agent.code_execution_config else "", {}, caller)
    return update | {"messages": (said,), "turn": {"next": "router"}}


def after_agent(state: ChatState) -> Literal["router", "agent", "approve"] | list[Send]:
    return dispatch(state) if state["turn"].get("calls") else "router"


@journaled("chat")
def ask_person(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    scene = scene_of(state, caller)
    turn, agent = scene.turn, scene.speaker
    if "stop" in turn:
        lead, empty = f"The chat would now stop ({turn['stop']}). ", "stops"
    elif agent.llm_config or agent.function or agent.code_execution_config or agent.team:
        lead, empty = "", f"lets {agent.name} answer"
    else:
        lead, empty = "", "passes"
    question = f"{lead}Your reply as {agent.name}? An empty reply {empty}, and exit stops."
    answer = interrupt({"kind": "message", "question": question, "agent": agent.name, "last": scene.messages[-1]})
    text = "exit" if answer is False else str(answer).strip()  # a refusal must not let an executor run
    if text.lower() == "exit":
        return {"turn": {"next": "summarize", "stop": "person"}}
    if text:
        return {"messages": (_reply(scene, text, {"by_person": True}),), "turn": {"next": "router"}}
    if "stop" in turn:
        return {"turn": {"next": "summarize", "stop": turn["stop"]}}
    return {"turn": turn | {"next": "subteam" if agent.team else "agent"}}


def after_person(state: ChatState) -> Literal["router", "agent", "subteam", "summarize"]:
    return cast(Literal["router", "agent", "subteam", "summarize"], state["turn"]["next"])


def _reply(scene: Scene, text: str, details: Details) -> ChatMessage:
    """The message that ends the turn."""
    turn, content = scene.turn, text.strip() or NO_REPLY
    message: ChatMessage = {"id": scene.reply_id, "role": "assistant", "name": turn["speaker"], "content": content}
    message["chosen_by"] = turn["why"]
    return cast(ChatMessage, {**message, **details})


def announced(scene: Scene, text: str, details: Details, caller: Caller) -> ChatMessage:
    """A reply that no model streamed."""
    said = _reply(scene, text, details)
    _stream(said)
    caller.emit({"event": "said", "agent": said["name"], "text": said["content"]})
    return said


def _stream(said: ChatMessage) -> None:
    """Show it under `stream_mode="messages"`, beside the replies that come token by token."""
    push_message(AIMessage(said["content"], id=said["id"], name=said["name"]), state_key=None)


def _function_reply(scene: Scene, caller: Caller) -> str:
    given = scene.speaker.function
    function = imported(given, scene.folder) if isinstance(given, str) else given
    assert function

    def call() -> str:
        answer = settled(function([dict(each) for each in scene.chat]), caller.loop)
        return "" if answer is None else str(answer)

    return caller.once("function", call)

"""The router: it ends the chat for a named reason, or hands the turn to the next speaker."""

from typing import Literal, cast

from langgraph.runtime import Runtime

from tercet.nodes.chat.options import Options
from tercet.nodes.chat.scene import Scene, scene_of
from tercet.nodes.chat.selection import Choice, is_answered, select
from tercet.nodes.chat.state import ChatState, Node, Turn
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled
from tercet.teams.code import latest_code
from tercet.teams.stopping import is_repeating, is_termination

LAST_CODE = "code"  # why an executor speaks after a message that ends the chat


@journaled("router")
def route(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    return {"turn": _next_turn(scene_of(state, caller), caller)}


def after_router(state: ChatState) -> Literal["agent", "subteam", "person", "summarize"]:
    return cast(Literal["agent", "subteam", "person", "summarize"], state["turn"]["next"])


def _next_turn(scene: Scene, caller: Caller) -> Turn:
    stop = _reason_to_stop(scene, caller)
    if len(scene.chat) > scene.team.max_replies():
        return _ending("round_limit" if stop in (None, "repetition") else stop)
    if stop is None:
        return _turn_of(scene, select(scene, caller))
    executor = _executor_with_work(scene) if stop == "termination_message" else None
    if executor:
        return _turn_of(scene, Choice(executor, LAST_CODE))
    person = _person_to_ask(scene)
    return {"next": "person", "speaker": person, "why": "person", "stop": stop} if person else _ending(stop)


def _reason_to_stop(scene: Scene, caller: Caller) -> str | None:
    replies = scene.chat[1:]
    if not replies:
        return None
    last = replies[-1]
    ran_last_code = last.get("chosen_by") == LAST_CODE and not last.get("by_person")
    if ran_last_code or is_termination(scene.team, last, scene.folder, caller.loop):
        return "termination_message"
    if is_answered(scene):
        return "answered"
    if scene.team.stop_on_repetition and is_repeating(replies):
        return "repetition"
    return None


def _executor_with_work(scene: Scene) -> str | None:
    """Who is to run the code in a message that also ends the chat."""
    last = scene.chat[-1]
    if last.get("chosen_by") == LAST_CODE:
        return None
    executors = [agent.name for agent in scene.team.agents if agent.code_execution_config]
    return next((name for name in executors if latest_code([last], name)), None)


def _person_to_ask(scene: Scene) -> str | None:
    """Someone other than the last speaker if possible, and never a person who has just spoken."""
    last = scene.chat[-1]
    people = [agent.name for agent in scene.team.agents if agent.human_input_mode != "NEVER"]
    others = [name for name in people if name != last["name"]]
    if others:
        return others[0]
    return people[0] if people and not last.get("by_person") else None


def _turn_of(scene: Scene, choice: Choice) -> Turn:
    agent = scene.team.agent_by_name(choice.name or "")
    if agent is None:
        return _ending("person" if choice.why == "manual" else "selector")
    node: Node = "subteam" if agent.team else "agent"
    if agent.human_input_mode == "ALWAYS":
        node = "person"
    return {"next": node, "speaker": agent.name, "why": choice.why}


def _ending(reason: str) -> Turn:
    return {"next": "summarize", "stop": reason}

"""The end of a chat: its summary and its files, or the opening of the next chat in a sequence."""

from typing import Literal

from langgraph.runtime import Runtime

from tercet.models.messages import Message, tokens
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.scene import Scene, scene_of
from tercet.nodes.chat.sequence import later_opening, opening_for
from tercet.nodes.chat.state import ChatState, Outcome
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import NO_REPLY, text_of
from tercet.teams.stopping import without_stop_word
from tercet.teams.team import all_agents
from tercet.teams.work_dir import as_result

SUMMARIZER = Speaker("Summary")


@journaled("summary")
def summarize(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    scene, whole = scene_of(state, caller), team_in(state["team"], caller)
    outcome: Outcome = {"summary": _summary(scene, caller), "stop_reason": scene.turn["stop"]}
    progress: dict[str, object] = {}
    if scene.team.summary_method == "reflection_with_llm":
        progress["summaries"] = scene.progress.get("summaries", {}) | {scene.chat[-1]["id"]: outcome["summary"]}
    update: Update = {"progress": progress}
    if whole.chats:
        number = scene.progress.get("chat", 0)
        update["chats"] = outcomes = [*state.get("chats", [])[:number], outcome]
        if len(outcomes) < len(whole.chats) and outcome["stop_reason"] != "person":
            text = later_opening(whole, scene.progress.get("request", ""), outcomes)
            opening = opening_for(whole.of_chat(number + 1), text, scene.reply_id)
            caller.emit({"event": "said", "agent": opening["name"], "text": text})
            progress |= {"chat": number + 1, "opening": opening["id"], "since": opening["id"]}
            progress |= {"memory": None, "until": None}
            return update | {"messages": (opening,), "turn": {"next": "router"}}
    if state["workspace"] or any(agent.code_execution_config for agent in all_agents(whole)):
        update["files"] = as_result(state["workspace"])
    return {**update, **outcome}


def after_summary(state: ChatState) -> Literal["router", "__end__"]:
    return "router" if state["turn"].get("next") == "router" else "__end__"


def _summary(scene: Scene, caller: Caller) -> str:
    if scene.team.summary_method == "reflection_with_llm":
        request = scene.team.summary_prompt or prompt("chat.summary")

        def fit(room: int) -> list[Message]:
            return [Message("user", f"{as_text(scene, room - tokens(request) - 40)}\n\n{request}")]

        return caller.say(SUMMARIZER, fit).text
    for message in reversed(scene.chat):
        text = text_of(message) if "data" in message else without_stop_word(text_of(message))
        if text and text != NO_REPLY:
            return text
    return text_of(scene.chat[0])

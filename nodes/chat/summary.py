"""The end of a chat: its summary and its files, or the opening of the next chat in a sequence."""

from typing import Literal

from langgraph.runtime import Runtime

from tercet.models.messages import Message, tokens
from tercet.nodes.chat.conversation import Conversation, conversation_of, opening_for
from tercet.nodes.chat.options import Options, team_in
from tercet.nodes.chat.state import ChatState, Outcome
from tercet.nodes.chat.transcript import as_text
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker
from tercet.runtime.node import Update, journaled
from tercet.teams.messages import NO_REPLY, last_replies, text_of
from tercet.teams.stopping import without_stop_word
from tercet.teams.team import all_agents
from tercet.teams.work_dir import as_result

SUMMARIZER = Speaker("Summary")


@journaled("summary")
def summarize(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    caller = runtime.context
    conversation, whole = conversation_of(state, caller), team_in(state["team"], caller)
    outcome: Outcome = {"summary": _summary(conversation, caller), "stop_reason": conversation.turn["stop"]}
    progress: dict[str, object] = {}
    if conversation.team.summary_method == "reflection_with_llm":
        progress["summaries"] = conversation.progress.get("summaries", {}) | {
            conversation.chat[-1]["id"]: outcome["summary"]
        }
    update: Update = {"progress": progress}
    if whole.chats:
        number = conversation.progress.get("chat", 0)
        update["chats"] = outcomes = [*state.get("chats", [])[:number], outcome]
        if len(outcomes) < len(whole.chats) and outcome["stop_reason"] != "person":
            message = whole.chats[number + 1].message or conversation.progress.get("request", "")
            text = prompt("chat.carried", message=message, summaries="\n\n".join(each["summary"] for each in outcomes))
            opening = opening_for(whole.of_chat(number + 1), text, conversation.reply_id)
            caller.emit({"event": "said", "agent": opening["name"], "text": text})
            progress |= {"chat": number + 1, "opening": opening["id"], "since": opening["id"]}
            progress |= {"memory": None, "until": None, "first_values": None, "outdated": None}
            return update | {"messages": (opening,), "turn": {"next": "router"}}
    if state["workspace"] or any(agent.code_execution_config for agent in all_agents(whole)):
        update["files"] = as_result(state["workspace"])
    return {**update, **outcome}


def after_summary(state: ChatState) -> Literal["router", "__end__"]:
    return "router" if state["turn"].get("next") == "router" else "__end__"


def _summary(conversation: Conversation, caller: Caller) -> str:
    if conversation.team.summary_method == "reflection_with_llm":
        request = conversation.team.summary_prompt or prompt("chat.summary")

        def fit(room: int) -> list[Message]:
            return [Message("user", f"{as_text(conversation, room - tokens(request) - 40)}\n\n{request}")]

        return caller.say(SUMMARIZER, fit).text
    if len(latest := last_replies(conversation.chat)) > 1:
        return "\n\n".join(f"{each['name']}: {without_stop_word(text_of(each))}" for each in latest)
    for message in reversed(conversation.chat):
        text = text_of(message) if "data" in message else without_stop_word(text_of(message))
        if text and text != NO_REPLY:
            return text
    return text_of(conversation.chat[0])

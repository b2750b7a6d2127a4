"""Agents that reply side by side. This node sends each its next step, and adds their replies once all have one."""

from dataclasses import replace
from typing import Literal

from langgraph.runtime import Runtime
from langgraph.types import Send

from tercet.nodes.chat.conversation import conversation_of
from tercet.nodes.chat.memory import remember
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.state import ChatState, Progress
from tercet.nodes.chat.tools import tool_sends
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update, journaled


@journaled("chat")
def gather(state: ChatState, runtime: Runtime[Caller[Options]]) -> Update:
    turns = state["turn"]["speakers"].values()
    if all("reply" in turn for turn in turns):
        return {"messages": tuple(turn["reply"] for turn in turns), "turn": {"next": "router"}}
    # The speakers share one running summary, so it is brought up to date before they start.
    conversation = conversation_of(state, runtime.context)
    memory: Progress = {}
    for turn in turns:
        memory |= remember(replace(conversation, turn=turn, progress=conversation.progress | memory), runtime.context)
    return {"progress": memory}


def fan_out(state: ChatState) -> Literal["router"] | list[Send]:
    turns = [turn for turn in state["turn"].get("speakers", {}).values() if "reply" not in turn]
    calling = [
        turn for turn in turns if turn["next"] == "tools" and any("result" not in each for each in turn["calls"])
    ]
    sends = [
        Send("agent" if turn["next"] == "tools" else turn["next"], {"settings": state["settings"], "turn": turn})
        for turn in turns
        if turn not in calling
    ]
    return sends + tool_sends(state, calling) or "router"

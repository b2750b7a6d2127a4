"""A model's part of a turn: it replies, calls tools, or hands the conversation over."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tercet.errors import BadReply, TercetError
from tercet.models.messages import Message, Prompt, size
from tercet.models.plain_tools import beside_calls
from tercet.nodes.chat.memory import remember
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.scene import Scene
from tercet.nodes.chat.state import Turn
from tercet.nodes.chat.tools import toolset_of
from tercet.nodes.chat.transcript import exchange, render
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Reply, Speaker, Unusable
from tercet.runtime.node import Update
from tercet.teams.labels import own_words
from tercet.teams.messages import Details, ToolUse
from tercet.teams.typed import Schema, as_json_schema, read_value
from tercet.tools.results import Excerpt, storable
from tercet.tools.toolset import Toolset

MAX_ROUNDS = 10  # replies with tool calls, in one turn
MAX_CALLS = 50  # in one reply


class Said(NamedTuple):
    text: str
    details: Details
    streamed: bool = True  # a model wrote it


def model_turn(scene: Scene, caller: Caller[Options]) -> tuple[Said | Turn, Update]:
    """The agent's reply, or its turn with the calls that come first. Then any change to the running summary."""
    agent, turn = scene.speaker, scene.turn
    calls = turn.get("calls", [])
    if any("result" not in call for call in calls):
        return turn if turn["next"] == "approve" else turn | {"next": "tools"}, {}
    uses = [*turn.get("uses", []), *calls]
    if any("handoff" in use for use in uses):
        return _handed_over(uses, caller, agent.name), {}
    toolset = toolset_of(scene.team, agent, caller)
    if calls and all(toolset.is_direct(call["name"]) and "failed" not in call for call in calls):
        return Said("\n\n".join(call["result"] for call in calls), _details(uses), streamed=False), {}
    speaker = Speaker(
        agent.name, agent.model_name, toolset.schemas, temperature=agent.temperature, message_id=scene.reply_id
    )
    update: Update = {}
    if scene.team.running_summary and not uses:
        memory = remember(scene, agent, caller.room(speaker), caller)
        if memory:
            scene, update = replace(scene, progress=scene.progress | memory), {"progress": memory}
    return _ask(scene, speaker, toolset, uses, caller), update


def _ask(scene: Scene, speaker: Speaker, toolset: Toolset, uses: list[ToolUse], caller: Caller) -> Said | Turn:
    agent, schema = scene.speaker, scene.speaker.output_schema

    def fit(room: int) -> list[Message]:
        calls = exchange(uses, scene.reply_id)
        if size(calls) > room // 2:
            calls = exchange(uses, scene.reply_id, room // 2 // len(uses))
        return render(scene, agent, room - size(calls)) + calls

    if schema is not None and not speaker.tools:
        return _typed(speaker, fit, schema, uses, caller)
    reply = caller.say(speaker, fit)
    if reply.tool_calls or reply.broken_calls:
        return _calling(scene, reply, toolset, uses, caller)
    if schema is not None:
        try:
            return _with_value(read_value(reply.text, schema), reply.text, uses)
        except BadReply:  # a server cannot hold a reply to a schema while it offers tools
            return _typed(replace(speaker, tools=()), fit, schema, uses, caller)
    words = own_words(reply.text, agent.name, [each.name for each in scene.team.agents])
    details = _details(uses)
    if words.cut:
        details["cut"] = words.cut
        caller.emit({"event": "note", "text": f"{agent.name} went on to speak for others. That part is kept as `cut`."})
    return Said(words.own, details)


def _calling(scene: Scene, reply: Reply, toolset: Toolset, earlier: list[ToolUse], caller: Caller) -> Said | Turn:
    """Each call is noted. One that cannot run gets the reason as its result."""
    agent = scene.speaker
    round_ = earlier[-1].get("round", 0) + 1 if earlier else 1
    calls: list[ToolUse] = []
    for number, call in enumerate([*reply.tool_calls, *reply.broken_calls]):
        use: ToolUse = {"name": call["name"], "args": storable(call["args"], redacted=False), "round": round_}
        handoff, problem = toolset.handoff(call["name"]), call.get("error")
        if handoff and any("handoff" in each for each in calls):
            problem = prompt("chat.one_handoff")
        elif handoff:
            problem = None
            use["handoff"], use["result"] = handoff.to, prompt("chat.transferred", name=handoff.to)
        elif number >= MAX_CALLS:
            problem = prompt("chat.too_many_calls", limit=MAX_CALLS)
        elif round_ > MAX_ROUNDS:
            problem = prompt("chat.too_many_rounds", limit=MAX_ROUNDS)
        if problem:
            use["result"], use["failed"] = f"Error: {problem}", True
        calls.append(use)
    said = beside_calls(reply.text, [call["name"] for call in calls]).strip()
    if said:
        calls[0]["said"] = said

    waiting = [call for call in calls if "result" not in call]
    if not waiting and any("handoff" in call for call in calls):
        return _handed_over([*earlier, *calls], caller, agent.name)
    if round_ > MAX_ROUNDS + 1:
        return Said(prompt("chat.gave_up", limit=MAX_ROUNDS), _details([*earlier, *calls]), streamed=False)
    turn = scene.turn | {"next": "tools", "calls": calls, "uses": earlier}
    if any(agent.needs_approval(call["name"]) for call in waiting):
        turn["next"] = "approve"
    return turn


def _handed_over(uses: Sequence[ToolUse], caller: Caller, name: str) -> Said:
    """What the agent said with its last calls becomes its message."""
    handoff = next(use for use in uses if "handoff" in use)
    kept, text = [], ""
    for use in uses:
        if use.get("round") == handoff["round"] and "said" in use:
            use = use.copy()
            text = use.pop("said")
        kept.append(use)
    caller.emit({"event": "note", "text": f"{name} hands over to {handoff['handoff']}."})
    return Said(text or handoff["result"], _details(kept) | {"handoff": handoff["handoff"]}, streamed=bool(text))


def _typed(speaker: Speaker, asked: Prompt, schema: Schema, uses: list[ToolUse], caller: Caller) -> Said:
    def read(text: str) -> Said:
        return _with_value(read_value(text, schema), text, uses)

    while True:
        try:
            return caller.decide(speaker, asked, read, as_json_schema(schema))
        except Unusable as unusable:
            # A resume replays the replies that failed. Only the record of having stopped here lets it ask anew.
            stopping: list[bool] = []
            caller.once("unusable", partial(stopping.append, True))
            if stopping:
                raise TercetError(
                    f"{speaker.name} gave no reply that meets its output_schema: {unusable} "
                    "Resume to ask again, or choose another --model."
                ) from None
            speaker = replace(speaker, variation=speaker.variation + 1)


def _with_value(value: object, text: str, uses: Sequence[ToolUse]) -> Said:
    """The content is the value alone, so that it parses. Any prose around it is kept as `cut`."""
    data = storable(value, redacted=False)
    details = _details(uses) | {"data": data}
    try:
        json.loads(text)
    except ValueError:
        details["cut"] = text
        text = json.dumps(data, ensure_ascii=False)
    return Said(text, details)


def _details(uses: Sequence[ToolUse]) -> Details:
    details: Details = {"tool_uses": list(uses)} if uses else {}
    sources: list[Excerpt] = []
    for use in uses:
        sources += [source for source in use.get("sources", []) if source not in sources]
    if sources:
        details["sources"] = sources
    return details

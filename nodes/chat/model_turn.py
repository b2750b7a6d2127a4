"""A model's turn, on the shared tool loop: it replies, calls tools, or hands the conversation over."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, cast

from tercet.agent import loop
from tercet.agent.history import Entry, pending, result, rounds, told
from tercet.errors import BadReply, TercetError
from tercet.models.messages import Prompt
from tercet.nodes.chat.conversation import Conversation
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.state import Turn
from tercet.nodes.chat.tools import toolset_of
from tercet.nodes.chat.transcript import RESULT_TOKENS, render
from tercet.prompts import prompt
from tercet.runtime.caller import Caller, Speaker, Unusable
from tercet.teams.messages import Details, ToolUse
from tercet.teams.small_models import own_words
from tercet.teams.team import Agent
from tercet.teams.typed import Schema, as_json_schema, read_value
from tercet.tools.results import Excerpt, storable
from tercet.tools.toolset import Toolset


class Said(NamedTuple):
    """The reply that ends a model's turn."""

    text: str
    details: Details
    streamed: bool = True  # a model wrote it


def speaker_of(conversation: Conversation, agent: Agent, caller: Caller[Options]) -> Speaker:
    tools = toolset_of(conversation.team, agent, caller).schemas
    return Speaker(agent.name, agent.model_name, tools, temperature=agent.temperature, message_id=conversation.reply_id)


def model_turn(conversation: Conversation, caller: Caller[Options]) -> tuple[Said | Turn, list[Entry]]:
    """Take one step. Return the agent's reply, or else the turn with the calls to make first; and its history."""
    agent, history = conversation.speaker, conversation.history
    turn, calls = conversation.turn | {"id": conversation.reply_id}, conversation.turn.get("calls", [])
    if any("result" not in call for call in calls):
        return turn if turn["next"] == "approve" else turn | {"next": "tools"}, history
    history = [*history, *_results(history, calls)]
    if not history and "news" in turn:
        history = [told(turn["news"])]
    toolset = toolset_of(conversation.team, agent, caller)
    if any("handoff" in call for call in calls):
        return _handed_over(uses_in(history), caller, agent.name), history
    if calls and all(toolset.is_direct(call["name"]) and "failed" not in call for call in calls):
        return Said("\n\n".join(call["result"] for call in calls), _details(history), streamed=False), history

    speaker, schema = speaker_of(conversation, agent, caller), agent.output_schema
    opening = cache(partial(render, conversation, agent, history=history))
    if schema is not None and not speaker.tools:
        return _typed(speaker, loop.prompt_for(opening, history), schema, history, caller), history
    step = loop.step(caller, speaker, opening, history, agent.max_tool_iterations)
    after = [*history, *(entry for entry in step.entries if entry["role"] != "tool")]
    if step.stop == "replied" and schema is not None:
        try:
            return _with_value(read_value(after[-1]["content"], schema), after[-1]["content"], history), after
        except BadReply:  # a server cannot hold a reply to a schema while it offers tools
            asked = loop.prompt_for(opening, after[:-1])
            return _typed(replace(speaker, tools=()), asked, schema, history, caller), after[:-1]
    if step.stop == "replied":
        return _reply(conversation, after, caller), after

    calls = _calls(after, toolset)
    waiting = [call for call in calls if "result" not in call]
    if not waiting and (step.stop or any("handoff" in call for call in calls)):
        after += _results(after, calls)
        if any("handoff" in call for call in calls):
            return _handed_over(uses_in(after), caller, agent.name), after
        text = prompt(f"chat.{step.stop}", limit=agent.max_tool_iterations)
        return Said(text, _details(after) | {"stopped": step.stop}, streamed=False), after
    needs_approval = any(agent.needs_approval(toolset.names_of(call["name"])) for call in waiting)
    return turn | {"next": "approve" if needs_approval else "tools", "calls": calls}, after


def _calls(history: Sequence[Entry], toolset: Toolset) -> list[ToolUse]:
    """Return the last reply's calls. A hand-off, or one that cannot run, has its result already."""
    uses: list[ToolUse] = []
    for call in pending(history):
        use: ToolUse = {"id": call["id"], "name": call["name"], "args": call["args"]}
        handoff, problem = toolset.handoff(call["name"]), call.get("error")
        if handoff and any("handoff" in each for each in uses):
            problem = prompt("chat.one_handoff")
        elif handoff:
            problem = None
            use["handoff"], use["result"] = handoff, prompt("chat.transferred", name=handoff)
        if problem:
            use["result"], use["failed"] = f"Error: {problem}", True
        uses.append(use)
    return uses


def _results(history: Sequence[Entry], calls: Sequence[ToolUse]) -> list[Entry]:
    """Return the finished calls as the history's entries. What only the user sees of them goes into `details`."""
    entries = []
    for call, use in zip(pending(history), calls, strict=False):
        details = {key: value for key, value in use.items() if key not in ("id", "name", "args", "result")}
        text = use["result"]
        if "proposed" in use:
            details |= {"args": use["args"], "result": text}
            text = prompt("chat.edited", arguments=json.dumps(use["args"], ensure_ascii=False), result=text)
        entries.append(result(history, call, text, "failed" in use, RESULT_TOKENS) | {"details": details})
    return entries


def uses_in(history: Sequence[Entry]) -> list[ToolUse]:
    """Return a turn's calls as its message lists them."""
    uses: list[ToolUse] = []
    for number, (reply, results) in enumerate((each for each in rounds(history) if each.results), 1):
        for place, (call, answer) in enumerate(results):
            said = {"said": reply["content"]} if reply["content"] and not place else {}
            use = {"name": call["name"], "args": call["args"], "result": answer.get("whole", answer["content"])}
            uses.append(cast(ToolUse, {**use, "round": number, **said, **answer.get("details", {})}))
    return uses


def _reply(conversation: Conversation, history: Sequence[Entry], caller: Caller) -> Said:
    name = conversation.speaker.name
    profile = caller.profile(Speaker(name, conversation.speaker.model_name))
    words = own_words(history[-1]["content"], name, [each.name for each in conversation.team.agents], profile)
    details = _details(history)
    if words.cut:
        details["cut"] = words.cut
        caller.emit({"event": "note", "text": f"{name} went on to speak for others. That part is kept as `cut`."})
    return Said(words.own, details)


def _handed_over(uses: list[ToolUse], caller: Caller, name: str) -> Said:
    """Return the reply of a turn that ends in a hand-off: the text that came with its last calls."""
    handoff = next(use for use in uses if "handoff" in use)
    text = next(use for use in uses if use["round"] == handoff["round"]).pop("said", "")
    caller.emit({"event": "note", "text": f"{name} hands over to {handoff['handoff']}."})
    return Said(text or handoff["result"], _listing(uses) | {"handoff": handoff["handoff"]}, streamed=bool(text))


def _typed(speaker: Speaker, asked: Prompt, schema: Schema, history: Sequence[Entry], caller: Caller) -> Said:
    """Ask for a reply that meets the schema. If none does, stop the run, so that a resume asks anew."""

    def read(text: str) -> Said:
        return _with_value(read_value(text, schema), text, history)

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


def _with_value(value: object, text: str, history: Sequence[Entry]) -> Said:
    """Return a typed reply. Its content is the value alone, so that it parses, and any prose is kept as `cut`."""
    data = storable(value, redacted=False)
    details = _details(history) | {"data": data}
    try:
        json.loads(text)
    except ValueError:
        details["cut"] = text
        text = json.dumps(data, ensure_ascii=False)
    return Said(text, details)


def _details(history: Sequence[Entry]) -> Details:
    return _listing(uses_in(history))


def _listing(uses: list[ToolUse]) -> Details:
    details: Details = {"tool_uses": uses} if uses else {}
    sources: list[Excerpt] = []
    for use in uses:
        sources += [source for source in use.get("sources", []) if source not in sources]
    if sources:
        details["sources"] = sources
    return details

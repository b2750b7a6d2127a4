"""Asking a person before a tool or an executor runs."""

from collections.abc import Sequence

from langgraph.types import interrupt

from tercet.prompts import prompt
from tercet.teams.messages import ToolUse
from tercet.tools.approval import Decision, read_decisions

HOW = 'Reply yes to allow it, or {"args": {...}} to edit it. Anything else refuses, and is passed on as the reason.'


def decide(agent: str, question: str, calls: Sequence[ToolUse]) -> list[ToolUse]:
    """The calls as the person wants them. One that is refused has its result already."""
    shown = [{"name": call["name"], "args": call["args"]} for call in calls]
    answer = interrupt({"kind": "approval", "question": f"{question} {HOW}", "agent": agent, "calls": shown})
    return [_decided(*each) for each in zip(calls, read_decisions(answer, len(calls)), strict=True)]


def _decided(call: ToolUse, decision: Decision) -> ToolUse:
    if decision.allowed and decision.edit is None:
        return call
    if decision.allowed and isinstance(decision.edit, dict):
        return {**call, "args": decision.edit, "proposed": call["args"]}
    return call | {"result": prompt("chat.refused", reason=decision.reason).strip(), "failed": True}

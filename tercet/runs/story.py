"""A run as a conversation, whatever its workflow."""

from collections.abc import Mapping, Sequence
from typing import Any

from tercet.runtime import journal

Turn = dict[str, Any]


def dialogue(workflow: str, state: Mapping[str, Any]) -> list[Turn]:
    """Turns with at least a phase, an agent and a text."""
    if workflow == "build":
        return list(state.get("dialogue", []))
    if workflow == "chat":
        turns = [
            {
                "phase": "chat",
                "agent": each["name"],
                "text": each["content"],
                **{key: each[key] for key in ("id", "chosen_by", "tool_uses", "by_person") if key in each},
            }
            for each in state.get("messages", [])
        ]
        return turns + [{"phase": "summary", "agent": "Summary", "text": state.get("summary")}] * bool(
            state.get("summary")
        )
    steps = state.get("steps", [])
    plan = "\n".join(f"#{step['id']} = {step['tool']}[{step['input']}]" for step in steps)
    turns = [{"phase": "start", "agent": "You", "text": state.get("question", "")}]
    turns += [{"phase": "plan", "agent": "Planner", "text": plan, "plain": True}] * bool(steps)
    turns += [
        {
            "phase": "worker",
            "agent": f"#{step['id']} {step['tool']}",
            "text": step["output"],
            **{key: step[key] for key in ("id", "input", "status")},
        }
        for step in steps
        if step["status"] != "pending"
    ]
    return turns + [{"phase": "solve", "agent": "Solver", "text": state.get("answer")}] * bool(state.get("answer"))


def with_prompts(calls: Sequence[journal.Record]) -> list[journal.Record]:
    prompts = journal.prompts(calls)
    return [
        call | {"prompt": [{"role": role, "content": content or tool} for role, content, tool in prompts[call["id"]]]}
        for call in calls
    ]

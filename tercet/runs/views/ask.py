"""An answer as people see it."""

from collections.abc import Sequence
from typing import Any, cast

from tercet.runs.views import Export, State, Turn
from tercet.runtime.records import Call


def turns(state: State) -> list[Turn]:
    steps = state.get("steps", [])
    turns: list[Turn] = [{"phase": "start", "agent": "You", "text": state.get("question", "")}]
    if steps:
        plan = "\n".join(f"#{step['id']} = {step['tool']}[{step['input']}]" for step in steps)
        turns.append({"phase": "plan", "agent": "Planner", "text": plan, "plain": True})
    for step in steps:
        if step["status"] != "pending":
            turn = {"phase": "worker", "agent": f"#{step['id']} {step['tool']}", "text": step["output"]}
            turns.append(cast(Turn, turn | {key: step[key] for key in ("id", "input", "status")}))
    if state.get("answer"):
        turns.append({"phase": "solve", "agent": "Solver", "text": state["answer"]})
    return turns


def export(state: State, calls: Sequence[Call]) -> Export:
    return {"files": {"report.md": markdown_report(state).encode()}, "records": {}}


def follow_up(state: State, text: str) -> dict[str, Any]:
    return {"question": text, **{key: state[key] for key in ("docs", "search", "short")}}


def markdown_report(state: State) -> str:
    def quoted(text: str) -> str:
        return "\n".join(f"    {line}" for line in text.splitlines())  # a code block, where no text becomes markup

    answer = state.get("answer", "").replace("<", "\\<").replace("![", "!\\[")
    parts = ["# Question", quoted(state.get("question", "")), "# Answer", answer or "(not answered yet)"]
    if notes := state.get("notes"):
        parts += ["# Notes", quoted("\n".join(notes))]
    steps = (f"#{s['id']} = {s['tool']}[{s['input']}]\n  {s['status']}: {s['output']}" for s in state.get("steps", []))
    parts += ["# Plan", quoted("\n".join(steps))]
    for source in state.get("sources", []):
        heading = f"## Source [{source['id']}]{'' if source['cited'] else ' (not cited)'}"
        parts += [heading, quoted(f"{source['title']}\n{source['location']}\n\n{source['text']}")]
    return "\n\n".join(parts) + "\n"

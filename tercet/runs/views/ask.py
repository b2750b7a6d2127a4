"""An answer as people see it."""

import re
from collections.abc import Sequence
from typing import Any, NotRequired

from tercet.checkpoints.records import Call
from tercet.nodes.rewoo.state import Exchange, Source, exchange_of
from tercet.plans.steps import Step, write_plan
from tercet.retrieval.passages import place_of
from tercet.retrieval.support.citations import split_code
from tercet.retrieval.support.claims import Support, marked
from tercet.runs.views import Export, State, Turn

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


class AskTurn(Turn):
    steps: NotRequired[list[Step]]  # of a plan, as planned
    tool: NotRequired[str]  # of a worker, with its input as sent, its status, and when it started and ended
    input: NotRequired[str]
    status: NotRequired[str]
    span: NotRequired[list[float]]
    sources: NotRequired[list[Source]]  # of an answer, with the rest of its result
    support: NotRequired[list[Support]]
    basis: NotRequired[str]
    notes: NotRequired[list[str]]
    at: NotRequired[float]


def turns(state: State) -> list[AskTurn]:
    exchanges: list[Exchange] = state.get("exchanges", [])
    if not (exchanges and state.get("answer")):
        exchanges = [*exchanges, exchange_of(state, "", 0)]
    return [turn for exchange in exchanges for turn in _turns_of(exchange)]


def export(state: State, calls: Sequence[Call]) -> Export:
    return {"files": {"report.md": markdown_report(state).encode(errors="replace")}, "records": {}}


def follow_up(state: State, text: str) -> dict[str, Any]:
    messages = state.get("messages") or [("user", state["question"]), ("assistant", state["answer"])]
    kept = {key: state[key] for key in ("docs", "search", "short", "sources_only", "review_plan") if key in state}
    return {"question": text, "messages": messages, **kept}


def markdown_report(state: State) -> str:
    """Of the text that came from people, models and documents, none is HTML, a link or an image here."""
    parts = []
    for exchange in _earlier(state):
        parts += ["# Earlier question", _quoted(exchange["question"]), "## Its answer", _quoted(exchange["answer"])]
    parts += ["# Question", _quoted(state.get("question", ""))]
    parts += ["# Answer", _inert(_marked_answer(state)) or "(not answered yet)"]
    if state.get("notes"):
        parts += ["# Notes", _quoted("\n".join(state["notes"]))]
    if state.get("support") and state.get("sources"):
        parts += ["# Support", _quoted("\n\n".join(map(_proof, state["support"])))]
    steps = [f"{write_plan([step])}\n  {step['status']}: {step['output']}" for step in state.get("steps", [])]
    parts += ["# Plan", _quoted("\n".join(steps))]
    for source in state.get("sources", []):
        heading = f"## Source [{source['id']}]{'' if source['cited'] else ' (not cited)'}"
        parts += [heading, _quoted(f"{source['title']}\n{place_of(source)}\n\n{source['text']}")]
    return "\n\n".join(parts) + "\n"


def _earlier(state: State) -> list[Exchange]:
    """The last exchange is the present one, once that has its answer."""
    exchanges: list[Exchange] = state.get("exchanges", [])
    return exchanges[:-1] if state.get("answer") else exchanges


def _marked_answer(state: State) -> str:
    return marked(state.get("answer", ""), state.get("support", []) if state.get("sources") else [])


def _turns_of(exchange: Exchange) -> list[AskTurn]:
    turns: list[AskTurn] = [{"phase": "start", "agent": "You", "text": exchange["question"]}]
    for plan in sorted({step.get("further", 0) for step in exchange["steps"]}):
        steps = [step for step in exchange["steps"] if step.get("further", 0) == plan]
        planned: list[Step] = [{**step, "input": step.get("planned", step["input"])} for step in steps]
        agent = "You" if any(step.get("by_user") for step in steps) else "Planner"
        turns.append({"phase": "plan", "agent": agent, "text": write_plan(planned), "plain": True, "steps": planned})
        turns += [_step_turn(step, exchange) for step in steps if step["status"] != "pending"]
    if exchange["answer"]:
        turn: AskTurn = {"phase": "solve", "agent": "Solver", "text": _marked_answer(exchange)}
        turn["sources"], turn["support"] = exchange["sources"], exchange["support"]
        turn["basis"], turn["notes"] = exchange["basis"], exchange["notes"]
        if exchange["at"]:
            turn["at"] = exchange["at"]
        turns.append(turn)
    return turns


def _step_turn(step: Step, exchange: Exchange) -> AskTurn:
    turn: AskTurn = {"phase": "worker", "agent": f"#{step['id']} {step['tool']}", "text": step["output"]}
    turn["id"], turn["tool"], turn["input"], turn["status"] = step["id"], step["tool"], step["input"], step["status"]
    if "notes" in step:
        turn["notes"] = step["notes"]
    if step["id"] in exchange["timings"]:
        turn["span"] = exchange["timings"][step["id"]]
    return turn


def _proof(entry: Support) -> str:
    lines = [f"{entry['status']}: {entry['sentence']}"]
    if entry["status"] == "supported":
        for each in (entry, *entry.get("more_quotes", [])):
            lines.append(f"  source {each['source']}: {each['quote']}" if each["source"] else f"  {each['quote']}")
    else:
        lines.append(f"  {entry['reason']}")
    return "\n".join(lines)


def _printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def _quoted(text: str) -> str:
    """A block of code, in which no text becomes markup. It must follow a heading."""
    return "\n".join(f"    {line}" for line in _printable(text).split("\n"))


def _inert(answer: str) -> str:
    """The answer keeps its emphasis, lists and code. Its fences are written anew, so that none can be ended early."""
    written = []
    for index, part in enumerate(split_code(_printable(answer))):
        if index % 2 and part.lstrip().startswith("```") and "\n" in part:
            code = re.sub(r"\n *`{3,} *\Z", "", part.partition("\n")[2])
            fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code)))
            written.append(f"\n{fence}\n{code}\n{fence}\n")
        elif index % 2 and not re.search(r"[<\]]|```", part):
            written.append(part)
        else:
            text = part.replace("\\", "\\\\").replace("<", "&lt;").replace("`", "\\`").replace("~~~", "\\~\\~\\~")
            written.append(re.sub(r"\]([(:])", r"]\\\1", text))
    return "".join(written).strip()

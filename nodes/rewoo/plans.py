"""Reading and checking a plan, in the paper's text form or as JSON. A fault raises BadReply with the reason."""

import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tercet.errors import BadReply
from tercet.models.replies import find_json, without_reasoning
from tercet.nodes.rewoo.state import Step

MAX_STEPS = 50
REFERENCE = re.compile(r"#[Ee]0*(\d+)(?![0-9A-Za-z])")
_ASSIGNMENT = re.compile(r"(?:#|^[\W\d]*?)E0*(\d+)[*`_ \t]*[=＝]|^[\W\d]*#E0*(\d+)[*`_]*:", re.I | re.M)
_CALL = re.compile(r"[*`_\s]*(\w[\w .-]*?)[*`_ \t]*([\[(［（])")
_CLOSERS = dict(zip("[(［（", "])］）", strict=True))


def plan_schema(tools: Sequence[str], most: int) -> dict[str, Any]:
    step = _object(tool={"type": "string", "enum": list(tools)}, input={"type": "string", "minLength": 2})
    return _object(steps={"type": "array", "items": step, "minItems": 1, "maxItems": most})


def read_plan(text: str, tools: Sequence[str], earlier: Sequence[Step] = ()) -> list[Step]:
    """The plan's steps. `earlier` are steps that have run, to which a further plan may refer."""
    text = without_reasoning(text.replace("\r\n", "\n").lstrip("\ufeff"))
    data = find_json(text) if re.search(r'"tool"\s*:', text, re.I) else None
    if isinstance(data, dict) and "tool" in data and len(re.findall(r'"tool"\s*:', text)) > 1:
        raise BadReply("the plan is cut off, or is not valid JSON.")
    first = max((int(step["id"][1:]) for step in earlier if step["id"][0] == "E"), default=0) + 1
    steps = _from_json(data, first) if data and not _ASSIGNMENT.match(text) else _from_text(text)
    if earlier and {step["id"] for step in steps} & {step["id"] for step in earlier}:
        _renumber(steps, first)
    _check(steps, tools, {step["id"] for step in earlier})
    return steps


def write_plan(steps: Iterable[Step]) -> str:
    return "\n".join(f"#{step['id']} = {step['tool']}[{step['input']}]" for step in steps)


def new_step(id: str, tool: str, input: str, reason: str = "") -> Step:
    needs = list(dict.fromkeys(f"E{number}" for number in REFERENCE.findall(input)))
    step: Step = {"id": id, "tool": tool, "input": input, "needs": needs, "status": "pending", "output": ""}
    if reason:
        step["reason"] = reason
    return step


def _from_text(text: str) -> list[Step]:
    steps: list[Step] = []
    at, reason = 0, ""
    while True:
        head = _ASSIGNMENT.search(text, at)
        prose = text[at : head.start() if head else len(text)]
        if stray := re.search(r"^[\W\d]*(?:#E\d+\W*)?(?:Search|LLM|Calculator)\[.*", prose, re.M | re.I):
            raise BadReply(f"write {stray[0].strip()!r} in the form #E1 = Tool[input].")
        if not head:
            return steps
        id = f"E{head[1] or head[2]}"
        if not (call := _CALL.match(text, head.end())):
            if head[2]:  # prose that only mentions a step
                at = head.end()
                continue
            cut = "\n" not in text[head.end() :].strip()
            raise BadReply(f"{'the plan is cut off: ' * cut}#{id} must have the form Tool[input].")
        if stated := re.search(r"Plan\W*:\W*(.*)", prose, re.S | re.I):
            reason = " ".join(stated[1].split()).strip("*` ")
        at = _closing(text, call.end(), call[2], id)
        value = text[call.end() : at].strip()
        if len(value) > 1 and value[0] + value[-1] in ('""', "''", "“”") and value[-1] not in value[1:-1]:
            value = value[1:-1]
        steps.append(new_step(id, call[1], value, reason))


def _closing(text: str, start: int, opener: str, id: str) -> int:
    following = re.compile(r"^[\W\d]*#E\d+[*`_ \t]*=", re.I | re.M).search(text, start)
    end, depth = following.start() if following else len(text), 1
    for at in range(start, end):
        depth += (text[at] == opener) - (text[at] == _CLOSERS[opener])
        if not depth:
            return at
    raise BadReply(f"the plan is cut off: the input of #{id} never closes.")


def _from_json(data: Any, first: int) -> list[Step]:
    if isinstance(data, dict):
        data = next((value for value in data.values() if isinstance(value, list)), [data])
    steps = []
    for number, item in enumerate(data, first):
        fields = {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        if "tool" not in fields or not isinstance(fields.get("input"), str | int | float):
            raise BadReply('each step needs a "tool", and an "input" that is text.')
        own = re.fullmatch(r"#?E?0*(\d+)", str(fields.get("id", "")), re.I)
        steps.append(new_step(f"E{own[1] if own else number}", str(fields["tool"]), str(fields["input"]).strip()))
    return steps


def _renumber(steps: list[Step], first: int) -> None:
    """A further plan that starts at #E1 again means its own steps by those names."""
    ids = {step["id"]: f"E{number}" for number, step in enumerate(steps, first)}
    for index, step in enumerate(steps):
        others = {old: new for old, new in ids.items() if old != step["id"]}
        parts = REFERENCE.split(step["input"])
        parts[1::2] = ["#" + others.get(f"E{number}", f"E{number}") for number in parts[1::2]]
        steps[index] = new_step(ids[step["id"]], step["tool"], "".join(parts), step.get("reason", ""))


def _check(steps: list[Step], tools: Sequence[str], earlier: set[str]) -> None:
    if not steps:
        raise BadReply("the plan has no steps. A step has the form #E1 = Tool[input].")
    if len(steps) > MAX_STEPS:
        raise BadReply(f"the plan has {len(steps)} steps, and the limit is {MAX_STEPS}.")
    ids = [step["id"] for step in steps]
    spellings = {tool.casefold(): tool for tool in tools}
    for step in steps:
        if ids.count(step["id"]) > 1:
            raise BadReply(f"{step['id']} is defined twice.")
        if step["tool"].casefold() not in spellings:
            hint = " Search needs --docs or --search." * (step["tool"].casefold() == "search")
            raise BadReply(f"unknown tool {step['tool']!r} in #{step['id']}. The tools are {', '.join(tools)}.{hint}")
        step["tool"] = spellings[step["tool"].casefold()]
        if not step["input"]:
            raise BadReply(f"#{step['id']} has no input.")
        if undefined := [need for need in step["needs"] if need not in ids and need not in earlier]:
            raise BadReply(f"{undefined[0]} is not defined, and #{step['id']} uses it.")
    try:
        TopologicalSorter({step["id"]: step["needs"] for step in steps}).prepare()
    except CycleError as error:
        raise BadReply(f"the steps depend on each other: {' -> '.join(error.args[1])}.") from None


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

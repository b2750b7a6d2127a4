"""Reading and checking a plan, in the paper's text form or as JSON. A fault raises BadReply with the reason."""

import json
import re
from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from tercet.errors import BadReply
from tercet.files import storable
from tercet.models.replies import find_json, without_reasoning
from tercet.plans.references import fill_text, unquoted
from tercet.plans.steps import REFERENCE, Step, in_order, new_step, planned
from tercet.tools.calculator import NotArithmetic, calculate

MAX_STEPS = 50
ON_DOCUMENTS = ("Read", "Grep", "List")
_MARGIN = r"^(?:[^\w\n]|\d){0,80}?"  # indentation, bullets, numbering and emphasis
_NUMBER = r"E0{0,9}(\d{1,9})"
_ASSIGNMENT = re.compile(
    rf"(?:#|{_MARGIN}){_NUMBER}[*`_ \t]{{0,80}}[=＝]|{_MARGIN}#{_NUMBER}[*`_]{{0,9}}:", re.I | re.M
)
_NEXT_STEP = re.compile(rf"{_MARGIN}#{_NUMBER}[*`_ \t]{{0,80}}=", re.I | re.M)
_CALL = re.compile(r"[*`_\s]{0,80}(\w[\w .-]{0,80}?)[*`_ \t]{0,9}([\[(［（])")
_CLOSERS = {"[": "]", "(": ")", "［": "］", "（": "）"}
_HINTS = {"search": " Search needs --docs or --search.", "sql": " SQL needs --docs with a table, such as a CSV file."}
_HINTS |= {name.lower(): f" {name} needs --docs." for name in ON_DOCUMENTS}


def tool_names(searches: bool, has_documents: bool, has_tables: bool, others: Iterable[str]) -> list[str]:
    """Return the tools that a plan may use. The first can take the question as it is, where there is no plan."""
    offered = {"Search": searches, "LLM": True, "Calculator": True, "SQL": has_tables}
    offered |= dict.fromkeys(ON_DOCUMENTS, has_documents)
    return list(dict.fromkeys([*(name for name in offered if offered[name]), *others]))


def plan_schema(tools: Sequence[str], least: int, most: int) -> dict[str, Any]:
    step = strict_object(tool={"type": "string", "enum": list(tools)}, input={"type": "string", "minLength": 1})
    steps = {"type": "array", "items": step, "minItems": least, "maxItems": most}
    return strict_object(exhaustive={"type": "boolean"}, steps=steps)


def read_plan(
    text: str, tools: Sequence[str], earlier: Sequence[Step] = (), *, any_tool: bool = False, optional: bool = False
) -> list[Step]:
    """Return the plan's steps. `earlier` are steps that have run, to which a further plan may refer.

    With `any_tool`, the tools' names are not checked. An `optional` plan may be an empty list of steps.
    """
    text = without_reasoning(text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff"))
    if optional and isinstance(form := find_json(text), dict) and form.get("steps") == []:
        return []
    first = next_number(earlier)
    tool_key, assignment = re.search(r'"tool"\s*:', text, re.I), _ASSIGNMENT.search(text)
    # A step of a text plan may itself give a tool an argument named "tool".
    is_text = assignment and _CALL.match(text, assignment.end()) and (not tool_key or assignment.end() < tool_key.end())
    steps = _from_json(text, first) if tool_key and not is_text else _from_text(text, tools)
    if len(steps) <= MAX_STEPS and {step["id"] for step in steps} & {step["id"] for step in earlier}:
        _renumber(steps, first)
    plans = [step.get("further", 0) for step in planned(earlier)]
    for step in steps if plans else ():
        step["further"] = max(plans) + 1
    _check(steps, [*tools, *(step["tool"] for step in steps if any_tool)], {step["id"] for step in earlier})
    return steps


def next_number(steps: Sequence[Step]) -> int:
    return max((int(step["id"][1:]) for step in planned(steps)), default=0) + 1


def workable(steps: Sequence[Step], earlier: Sequence[Step]) -> list[Step]:
    """Return a model's plan without the steps that repeat another. Raises BadReply for a step that cannot work."""
    first = {_identity(step["tool"], step.get("planned", step["input"])): step["id"] for step in earlier}
    same: dict[str, str] = {}  # each id, and the step that does its work
    kept: dict[str, Step] = {}
    for step in in_order([*earlier, *steps]):
        if step in earlier:
            continue
        text = REFERENCE.sub(lambda found: "#" + same.get(f"E{found[1]}", found[0][1:]), step["input"])
        same[step["id"]] = first.setdefault(_identity(step["tool"], text), step["id"])
        if same[step["id"]] == step["id"]:
            kept[step["id"]] = {**step, **new_step(step["id"], step["tool"], text)}
            _check_input(step)
    return [kept[step["id"]] for step in steps if step["id"] in kept]


def _identity(tool: str, text: str) -> tuple[str, str]:
    return tool, " ".join(text.casefold().split()) if tool in ("Search", "Grep") else text


def _check_input(step: Step) -> None:
    if step["tool"] == "LLM" and not re.search(r"\w", REFERENCE.sub("", step["input"])):
        raise BadReply(f"#{step['id']} gives LLM no instruction. Say what it is to do, or leave the step out.")
    if step["tool"] == "Calculator":
        try:
            calculate(fill_text(step["input"], dict.fromkeys(step["needs"], "2")))
        except NotArithmetic:
            raise BadReply(f"the input of #{step['id']} is not arithmetic, such as (#E1 + 3) * 4.") from None
        except ValueError:  # such as a division by zero, which the real values may not cause
            pass


def _from_text(text: str, tools: Sequence[str]) -> list[Step]:
    names = "|".join(map(re.escape, dict.fromkeys(["Search", "LLM", "Calculator", "SQL", *tools])))
    unnamed_step = re.compile(rf"{_MARGIN}(?:#E\d{{1,9}}[^\w\n]{{0,9}})?(?:{names})\[.*", re.M | re.I)
    steps: list[Step] = []
    at, reason = 0, ""
    while True:
        head = _ASSIGNMENT.search(text, at)
        prose = text[at : head.start() if head else len(text)]
        stray = unnamed_step.search(prose)
        if stray:
            raise BadReply(f"write {stray[0].strip()[:200]!r} in the form #E1 = Tool[input].")
        if not head:
            return steps
        if len(steps) == MAX_STEPS:
            raise BadReply(f"the plan has more than {MAX_STEPS} steps, and the limit is {MAX_STEPS}.")
        id = f"E{head[1] or head[2]}"
        call = _CALL.match(text, head.end())
        if not call and head[2]:  # prose that only mentions a step
            at = head.end()
            continue
        if not call:
            is_last_line = "\n" not in text[head.end() :].strip()
            raise BadReply(f"{'the plan is cut off: ' if is_last_line else ''}#{id} must have the form Tool[input].")
        stated = re.search(r"Plan\W{0,9}:\W*(.*)", prose, re.S | re.I)
        if stated:
            reason = " ".join(stated[1].split()).strip("*` ")
        at = _closing(text, call.end(), call[2], id)
        steps.append(new_step(id, call[1], unquoted(text[call.end() : at].strip()), reason))


def _closing(text: str, start: int, opener: str, id: str) -> int:
    """The bracket that closes an input. An input with a stray one, as in `a) b`, runs on to the last on that line."""
    following = _NEXT_STEP.search(text, start)
    end = following.start() if following else len(text)
    depth, closed = 1, None
    for at in range(start, end):
        if closed is not None and (text[at] == "\n" or (text[at] == "#" and _ASSIGNMENT.match(text, at))):
            break
        if text[at] == opener:
            depth += 1
        elif text[at] == _CLOSERS[opener] and depth > 1:
            depth -= 1
        elif text[at] == _CLOSERS[opener]:
            closed = at
    if closed is None:
        raise BadReply(f"the plan is cut off: the input of #{id} never closes.")
    return closed


def _from_json(text: str, first: int) -> list[Step]:
    items = find_json(text)
    if isinstance(items, dict) and "tool" in map(str.lower, items):
        items = [items]
    elif isinstance(items, dict):
        items = next((value for value in items.values() if isinstance(value, list)), None)
    # JSON that is cut off still holds whole steps, and the first of them must not pass for the plan.
    written = len(re.findall(r'(?<!\\)"tool"\s*:', text, re.I))
    if not isinstance(items, list) or written > len(re.findall(r'(?<!\\)"tool":', json.dumps(items), re.I)):
        raise BadReply("the plan is cut off, or is not valid JSON.")
    steps = []
    for number, item in enumerate(items, first):
        fields = {key.lower(): value for key, value in item.items()} if isinstance(item, dict) else {}
        given = next((fields[key] for key in ("input", "args", "arguments") if fields.get(key) is not None), None)
        if "tool" not in fields or given is None:
            raise BadReply('each step needs a "tool" and an "input".')
        own = re.fullmatch(r"#?E?0{0,9}(\d{1,9})", str(fields.get("id", "")), re.I)
        written_input = given.strip() if isinstance(given, str) else json.dumps(given, ensure_ascii=False)
        steps.append(new_step(f"E{own[1] if own else number}", str(fields["tool"]), storable(written_input)))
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
    spellings = {tool.casefold(): tool for tool in reversed(tools)}
    for step in steps:
        if ids.count(step["id"]) > 1:
            raise BadReply(f"{step['id']} is defined twice.")
        if step["tool"].casefold() not in spellings:
            hint = _HINTS.get(step["tool"].casefold(), "")
            raise BadReply(f"unknown tool {step['tool']!r} in #{step['id']}. The tools are {', '.join(tools)}.{hint}")
        if step["tool"] not in tools:
            step["tool"] = spellings[step["tool"].casefold()]
        if not step["input"]:
            raise BadReply(f"#{step['id']} has no input. For a tool that takes none, write {{}}.")
        undefined = [need for need in step["needs"] if need not in ids and need not in earlier]
        if undefined:
            raise BadReply(f"{undefined[0]} is not defined, and #{step['id']} uses it.")
    try:
        TopologicalSorter({step["id"]: step["needs"] for step in steps}).prepare()
    except CycleError as error:
        raise BadReply(f"the steps depend on each other: {' -> '.join(error.args[1])}.") from None


def strict_object(**properties: Any) -> dict[str, Any]:
    """The JSON schema of an object with exactly these properties."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

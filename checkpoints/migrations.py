"""Every migration: how a run that an earlier release stored is read today. Nothing stored is ever rewritten.

| Format | Released in | Differs in |
| 1 | 04f620c | The state of all three workflows, reports, tools' results, prompts |
| 2 | 9f8f87d | Prompts, which node made some of the calls, and a chat's turn |

The shapes of old state are spelt out here, and not imported, so that no later change moves them.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

from tercet.checkpoints.records import FORMAT, Action, Call, Record, model_calls
from tercet.project import outputs
from tercet.project.records import records_in

Values = Mapping[str, Any]

_REQUIREMENTS = "requirements.txt"
_FINDINGS = {
    *("task", "description", "modality", "language", "comments", "check_results", "failing_before", "error_summary"),
    *("unimplemented_file", "test_reports", "exist_bugs_flag", "manual", "tester_asked", "tests", "sample", "dispute"),
    *("solutions", "wave"),
}
_ORIGINS = {"static": "tercet", "run": "tercet", "binding": "user", "test": "model"}


def state(workflow: str, values: Values, node: str = "") -> Any:
    """A workflow's state in the present format, as it is read or as `node` is about to get it."""
    if workflow == "chatchain":
        return _build(values)
    if workflow == "rewoo":
        return _ask(values)
    return _chat(values, node) if workflow == "chat" else values


class EarlierRecords:
    """The records of an earlier format on the checkpoints that a run resumes from, until a node claims them.

    A release words its prompts differently from the one before, and may do in two nodes what that did in one. The
    work was paid for all the same, so it is matched by its place: the same phase, agent and subject, in order.
    """

    def __init__(self) -> None:
        self._calls: list[tuple[str, Call]] = []  # each with its checkpoint
        self._actions: dict[str, Action] = {}
        self._tasks: dict[str, list[str]] = {}  # by checkpoint, the tasks that have run from it again

    def add(self, checkpoint: str, records: Iterable[Any]) -> dict[str, Record]:
        """Take note of a checkpoint's records that have an earlier format. Return all of its records, by id."""
        found = {record["id"]: record for record in records}
        earlier = [record for record in found.values() if record.get("format", 1) < FORMAT]
        self._calls += [(checkpoint, call) for call in model_calls(earlier)]
        actions = {record["id"]: record for record in earlier if "result" in record}
        if actions:
            self._actions |= actions
            self._tasks[checkpoint] = []
        return found

    def enter(self, checkpoint: str, task: str) -> None:
        """Note that a task runs again from a checkpoint, so that a later step can claim the actions it leaves."""
        if checkpoint in self._tasks:
            self._tasks[checkpoint].append(task)

    def claim_call(self, exact: Call | None, checkpoint: str, place: tuple[str, str, str]) -> Call | None:
        """The `exact` call, or else the next in this place. Only a call with a subject outlasts its checkpoint."""
        for entry in self._calls:
            at, call = entry
            in_place = (call["phase"], call["agent"], call.get("about", "")) == place and (at == checkpoint or place[2])
            if call is exact or (in_place and not exact):
                self._calls.remove(entry)
                return call
        return exact

    def claim_action(self, exact: Action | None, checkpoint: str, key_in: Callable[[str], str]) -> Action | None:
        """The `exact` action, or else the same one as a task of an earlier superstep left it unclaimed."""
        keys = [key_in(task) for at, tasks in self._tasks.items() if at != checkpoint for task in tasks]
        key = exact["id"] if exact else next((key for key in keys if key in self._actions), "")
        if key not in self._actions:
            return exact
        action = self._actions.pop(key)
        is_report = isinstance(action["result"], dict) and {"verdict", "checks"} <= action["result"].keys()
        return {**action, "result": report(action["result"])} if is_report else action


def unlisted_exchanges(values: Values) -> list[Any]:
    """Format 1 kept no list of ask's exchanges, so its answer joins the list at the first follow-up."""
    if values["exchanges"] or not values.get("answer"):
        return []
    question = values["messages"][-3]["content"] if len(values["messages"]) >= 3 else "(an earlier question)"
    kept = {key: values[key] for key in ("steps", "answer", "basis", "sources", "support", "notes")}
    return [{**kept, "id": "first", "question": question, "timings": {}, "at": 0}]


def tool_result(recorded: Any) -> Any:
    """Format 1 recorded a tool's text alone."""
    return {"ok": True, "text": recorded} if isinstance(recorded, str) else recorded


def report(stored: Values) -> Any:
    """A report of a build's checks, with the keys that format 1 lacked."""
    checks = [{"origin": _ORIGINS[each["kind"]], **each} for each in stored["checks"]]
    return {"strength": "", "unchecked": [], "changed_tests": [], "screenshots": {}, **stored, "checks": checks}


def build_folder(folder: Path) -> None:
    """Formats 1 and 2 kept no list of the records in a build's folder. They are those as old as its summary."""
    names = records_in(folder, [path.name for path in folder.glob("*")])
    found = [*folder.glob(".tercet/*"), *(folder / name for name in names)]
    times = {path.relative_to(folder).as_posix(): path.lstat().st_mtime for path in found}
    written = max((at for name, at in times.items() if name.endswith("run.json")), default=0)
    outputs.adopt(folder, [name for name, at in times.items() if abs(at - written) < 2])


def build_record(folder: Path, name: str) -> Path:
    """Formats 1 and 2 kept a record beside the code, with a prefix for as long as its name was taken."""
    if (folder / ".tercet/dialogue.jsonl").is_file():
        return folder / ".tercet" / name
    while (folder / f"tercet-{name}").exists():
        name = f"tercet-{name}"
    return folder / name


def loop_ends(values: Values, loop: str, last_turn: int) -> list[Values]:
    """Each ending of a build's loop. Format 1 kept only its outcome, which is placed after the loop's `last_turn`."""
    ends = [end for end in values.get("loop_ends") or [] if end["loop"] == loop]
    outcome = (values.get("loops") or {}).get(loop)
    return [{**outcome, "turn": last_turn}] if outcome and not ends else ends


def _build(values: Values) -> Values:
    """Format 1 had no `base`, and its dialogue was the only record of the code's versions."""
    if "base" in values or not values.get("dialogue"):
        return values
    dialogue, files, findings = values["dialogue"], values["files"], values["findings"]
    original = {name: text for name, text in dialogue[0].get("files", {}).items() if text is not None}
    derived = {
        name
        for entry in dialogue
        if entry["phase"].startswith(("EnvironmentDoc", "Deliver")) and entry["agent"] == "Tercet"
        for name in entry.get("files", {})
        if name.endswith(("manual.md", _REQUIREMENTS)) and name not in original
    }
    aside = values.get("aside", sorted(derived))
    versions, then = [], dict[str, str | None]()
    for entry in dialogue:
        if "candidate" not in entry:
            then |= entry.get("files", {})
        if "report" in entry and "strength" not in entry["report"]:
            code = {name: text for name, text in then.items() if name not in (*aside, findings.get("tests"))}
            changes = _difference(original, code)
            versions.append({"changes": changes, "report": report(entry["report"]), "basis": "", "request": 0})
    loop = dict(values["loop"])
    if "from" in loop:
        loop["changed"] = any("files" in entry for entry in dialogue[loop.pop("from") :])
    is_needed = not original and files.get(_REQUIREMENTS, "").strip()
    changed = {
        name: "deleted" if text is None else "modified" if name in original else "added"
        for name, text in _difference(original, files).items()
        if name not in aside or (name == _REQUIREMENTS and is_needed)
    }
    concluded = {key: value for key, value in findings.items() if key not in _FINDINGS}
    filled = {
        "base": "",
        "original": original,
        "aside": aside,
        "changed": changed,
        "loop": loop,
        "report": values.get("report") and report(values["report"]),
        "versions": versions + values.get("versions", []),
        "conclusions": concluded | values.get("conclusions", {}),
    }
    return {"requests": [], "start": {}, "drafts": [], "loop_ends": [], **values, **filled}


def _difference(old: Values, new: Values) -> dict[str, Any]:
    return {name: new.get(name) for name in sorted({*old, *new}) if old.get(name) != new.get(name)}


def _ask(values: Values) -> Values:
    """Format 1 checked no support, and had no conversation. In formats 1 and 2, R1 held one part as its evidence."""

    def as_part(step: Values) -> Values:
        return {"part_of": step["id"], "part": [0, 1], **step} if step["id"].startswith("R") else step

    if "step" in values:  # what a worker is sent
        return {"conversation": "", **values, "step": as_part(values["step"])}
    defaults = {
        **{key: [] for key in ("support", "messages", "carried", "exchanges", "omissions")},
        **dict.fromkeys(("draft", "findings", "missing", "bare_answer"), ""),
        **dict.fromkeys(("sources_only", "partial"), False),
        "may_replan": values.get("plans", 0) < 2,
        "exhaustive": None,
        "shown": [source["id"] for source in values.get("sources", [])],
        "checked": {},
        "mended": False,
    }
    return {**defaults, **values, "steps": list(map(as_part, values.get("steps", [])))}


def _chat(values: Values, node: str) -> Values:
    """Format 1 knew the opening message by its place, and gave the `tools` node the whole state for one call.

    Formats 1 and 2 kept a turn's earlier calls in the turn, and had no history for the tool loop.
    """
    if (turn := values.get("turn", {})).get("calls") and not turn.keys() & {"id", "migrated"}:
        values = {**values, "turn": turn | {"migrated": _history(turn.get("uses", []), turn["calls"]), "uses": []}}
    progress = values.get("progress") or {}
    if "opening" in values and "opening" not in progress and values["opening"] < len(values["messages"]):
        values = {**values, "progress": progress | {"opening": values["messages"][values["opening"]]["id"]}}
    if node == "tools" and "call" not in values:
        turn = values["turn"]
        for index, call in enumerate(turn.get("calls", [])):
            if "result" not in call:
                job = {"chat": 0, "speaker": turn["speaker"], "reply": f"m{len(values['messages'])}"}
                return {**values, **job, "index": index, "call": call}
    return values


def _history(finished: list[Any], latest: list[Any]) -> list[Any]:
    """A turn's calls as the tool loop's entries. The results of the `latest` are still to be added."""
    history: list[Any] = []
    replies = [list(group) for _, group in groupby(finished, lambda use: use.get("round", id(use)))]
    for number, uses in enumerate([*replies, latest]):
        calls = [{"id": f"c{number:04}{n:04}", "name": use["name"], "args": use["args"]} for n, use in enumerate(uses)]
        history.append({"role": "assistant", "content": uses[0].get("said", ""), "calls": calls})
        for call, use in zip(calls, [] if uses is latest else uses, strict=False):
            details = {key: value for key, value in use.items() if key != "result"}
            history.append({"role": "tool", "id": call["id"], "content": use["result"], "details": details})
    return history

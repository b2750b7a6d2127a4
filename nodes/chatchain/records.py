"""What lets a reader, or `tercet view FOLDER`, see how a project was made."""

import json
from base64 import b64decode
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from tercet import verify
from tercet.errors import counted
from tercet.nodes.chatchain.state import BuildState, Turn
from tercet.project.lines import fence_for
from tercet.project.records import FOLDER
from tercet.project.snapshot import Files

LOG, CALLS, SUMMARY, TASK, VERDICT = "dialogue.jsonl", "calls.jsonl", "run.json", "task.txt", "verdict.md"
_SUMMARISED = (
    "task",
    "requests",
    "name",
    "verdict",
    "report",
    "summary",
    "changed",
    "loops",
    "loop_ends",
    "review_rounds",
    "usage",
)


def turns(state: Mapping[str, Any]) -> list[Turn]:
    """The dialogue. Its first turn holds the original of every file that a later one changes."""
    dialogue = list(state.get("dialogue", []))
    original = dict(state.get("original") or {})
    for place, entry in reversed(list(enumerate(dialogue))):
        if "before" in entry:
            dialogue[place] = {**entry, "original": {name: original.get(name) for name in entry["kept"]}}
            original |= entry["before"]
    if dialogue and original:
        dialogue[0] = {**dialogue[0], "files": {name: text for name, text in original.items() if text is not None}}
    return dialogue


def records(
    state: BuildState, run: str, configs: Mapping[str, Any], calls: Sequence[Mapping[str, Any]], taken: Iterable[str]
) -> Files:
    """`taken` holds the project's own names, which a record never replaces."""
    summary = {"run": run, **{key: state.get(key) for key in _SUMMARISED}}
    summary["status"] = state.get("status", "done")
    documents = {**configs, SUMMARY: summary}
    texts = {name: json.dumps(data, indent=2, ensure_ascii=False) + "\n" for name, data in documents.items()}
    for name, entries in (LOG, turns(state)), (CALLS, calls):
        texts[name] = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
    texts[TASK] = "\n\n".join([state["task"], *state["requests"]]) + "\n"
    verdict = {free(VERDICT, taken): _verdict(state)} if state.get("report") else {}
    return {f"{FOLDER}/{name}": text for name, text in texts.items()} | verdict


def as_files(texts: Files, report: Mapping[str, Any]) -> dict[str, bytes]:
    """The records, with the report's pictures."""
    pictures = {name: b64decode(data) for name, data in screenshots(report).items()}
    return {name: text.encode() for name, text in texts.items()} | pictures


def screenshots(report: Mapping[str, Any]) -> dict[str, str]:
    """A report's pictures in Base64, by their place in the folder."""
    return {f"{FOLDER}/{PurePosixPath(name).name}": data for name, data in report.get("screenshots", {}).items()}


def free(name: str, taken: Iterable[str]) -> str:
    used = {each.partition("/")[0].lower() for each in taken}
    while name.lower() in used:
        name = f"tercet-{name}"
    return name


def _verdict(state: BuildState) -> str:
    parts = [verify.written(state["report"]).rstrip()]
    parts += [f"![A screenshot of the product]({name})" for name in screenshots(state["report"])]
    if summary := state.get("summary"):
        parts += ["## The programmer's summary", f"{fence_for(summary)}text\n{summary}\n{fence_for(summary)}"]
    loops = [
        f"- {name}: {counted(loop['rounds'], 'round')}, ended by `{loop['ended_by']}`"
        for name, loop in state["loops"].items()
    ]
    return "\n\n".join([*parts, "## Loops", "\n".join(loops)]) + "\n"

"""The last step: the verdict on the very files that are delivered, the manual, and the run's records."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

from tercet.models.replies import in_fence
from tercet.nodes.chatchain.folder import commit, project_folder, save
from tercet.nodes.chatchain.state import BuildState, Options, applied, difference, original, turn
from tercet.nodes.chatchain.trial import Trial
from tercet.project import syntax
from tercet.project.snapshot import Files
from tercet.runtime.caller import Caller
from tercet.runtime.node import Update
from tercet.verify.packages import requirements
from tercet.verify.verdict import Report

LOG, CALLS, SUMMARY = "dialogue.jsonl", "calls.jsonl", "run.json"
_COMMAND = r"(?:python3?|pip3?|node|npm) +\S+"


def deliver(options: Options, state: BuildState, caller: Caller) -> Update:
    trial = Trial(options, state, caller)
    report = trial.keep_best()
    files, source = dict(trial.files), original(state)
    if "requirements.txt" in state["files"] and syntax.python_sources(files):
        files["requirements.txt"] = requirements(state["files"] | files, source.get("requirements.txt", ""))
    if "manual" in state["findings"]:
        files[_free("manual.md", source)] = manual(state["name"], state["findings"]["manual"], report, files)
    closing = turn(
        state, caller.phase, "Tercet", f"{report['verdict']}: {report['reason']}", files=difference(trial.files, files)
    )
    update = commit(state, caller, options, [*trial.turns, closing])
    folder = project_folder(state, caller)
    update |= {"verdict": report["verdict"], "report": report, "path": str(folder), "stop_reason": "delivered"}
    final = cast(BuildState, {**state, **update, "dialogue": state["dialogue"] + update["dialogue"]})
    final["files"] = applied(state["files"], update.get("files", {}))
    # Recorded, so that a resume writes the same bytes and does not mistake them for the user's.
    kept = caller.once("records", lambda: records(final, options.company.configs, caller.model_calls()))
    notes = save(folder, state, final["files"] | kept, final["dialogue"])
    return update | {"notes": list(dict.fromkeys(final["notes"] + notes))}


def manual(name: str, text: str, report: Report, files: Files) -> str:
    """The model's description, with the commands that it made up replaced by the one that was tested."""
    text, wrapped = re.subn(r"\A(?:\W*manual\.md\W*\n)?```(?:markdown|md)\n", "", text.strip())
    if wrapped and in_fence(text):  # the wrapper's closing fence, which a model may also forget
        text = "".join(text.rsplit("```", 1))
    text = re.sub(
        r"```.*?```",
        lambda block: "\0" if re.search(rf"^\W*{_COMMAND}", block[0], re.M) else block[0],
        text,
        flags=re.S,
    )
    text = re.sub(rf"^.*`{_COMMAND}[^`]*`.*|^[ \t$]*{_COMMAND}.*", "\0", text, flags=re.M)
    text = re.sub(r"(?:^.*:\**\n\s*)*[ \t]*\0\n?", "", text, flags=re.M)  # with the lines that led up to them
    text = re.sub(r"\n{3,}", "\n\n", re.sub(r"\A\W*manual\.md\W*\n", "", text)).strip()
    parts = [text if text.startswith("# ") else f"# {name}\n\n{text}".strip()]
    commands = ["pip install -r requirements.txt"] * bool(files.get("requirements.txt", "").strip())
    if commands := commands + [report["command"]] * bool(report["command"]):
        parts.append("## Run it\n\n```sh\n" + "\n".join(commands) + "\n```")
    return "\n\n".join([*parts, f"Verdict: **{report['verdict']}** ({report['reason']}).\n"])


def records(state: Mapping[str, Any], configs: dict[str, Any], calls: Sequence[dict[str, Any]]) -> Files:
    """What lets a reader, or `tercet view FOLDER`, see how the project was made."""
    summary = {key: state.get(key) for key in ("task", "name", "verdict", "report", "loops", "review_rounds", "usage")}
    texts = {
        name: json.dumps(data, indent=2, ensure_ascii=False) + "\n"
        for name, data in (configs | {SUMMARY: summary}).items()
    }
    for name, entries in (LOG, state["dialogue"]), (CALLS, calls):
        texts[name] = "".join(json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries)
    texts["task.txt"] = state["task"] + "\n"
    if state.get("report"):
        texts["verdict.md"] = _written(state["report"], state["loops"])
    return {_free(name, state["files"]): text for name, text in texts.items()}


def _written(report: Report, loops: dict[str, Any]) -> str:
    lines = [f"# Verdict: {report['verdict']}", "", report["reason"], "", "## Checks", ""]
    for each in report["checks"]:
        lines.append(f"- **{each['status']}** ({each['kind']}) `` {' '.join(each['name'].split())} ``")
        lines += ["", *(f"      {line}" for line in each["detail"].splitlines()), ""] if each["detail"] else []
    lines += [
        "",
        "## Loops",
        "",
        *(f"- {name}: {loop['rounds']} rounds, ended by `{loop['ended_by']}`" for name, loop in loops.items()),
    ]
    return "\n".join(lines) + "\n"


def _free(name: str, taken: Files) -> str:
    return _free(f"tercet-{name}", taken) if name.lower() in map(str.lower, taken) else name

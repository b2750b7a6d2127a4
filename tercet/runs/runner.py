"""A job, its result, and the `Runner` that makes one from the other, in this process or on a server."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from tercet.checkpoints import Run
from tercet.checkpoints.records import Call
from tercet.errors import InputError, spelled
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.models.usage import NOTHING
from tercet.runs.views import view_of
from tercet.specs import SPECS
from tercet.validation import known_keys

EMPTY_FOLLOW_UP = "The follow-up is empty. Write what you want in a sentence or more."
_REASONS = {"waiting": "person", "stopped": "budget"}

Result = dict[str, Any]
Listener = Callable[[dict[str, Any]], None]  # is given a node's events, and {"event": "token"} for streamed text


@dataclass
class Job:
    workflow: str
    inputs: dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)  # for build_graph
    settings: dict[str, Any] = field(default_factory=dict)


class Runner(Protocol):
    server_flag: str  # " --server URL", for the commands that Tercet suggests. Empty for runs on this machine

    def runs(self) -> list[Run]: ...
    def find(self, reference: str) -> Run: ...
    def state(self, run: Run) -> dict[str, Any]: ...
    def result(self, run: Run) -> Result: ...
    def calls(self, run: Run) -> list[Call]: ...
    def steps(self, run: Run) -> list[dict[str, Any]]: ...
    def start(self, job: Job, run: str, listener: Listener | None) -> Result: ...
    def resume(self, run: Run, reply: str | None, settings: dict[str, Any], listener: Listener | None) -> Result: ...
    def in_folder_of(self, run: Run) -> AbstractContextManager[None]: ...
    def stop(self) -> None: ...


def make_job(fields: Any, settings: dict[str, Any], *, unattended: bool = False) -> Job:
    """Return the job for what a user typed, on the command line or in a batch file. Its paths count as allowed.

    `fields` holds `workflow`, and any of its inputs, options and settings.
    """
    if not isinstance(fields, dict):
        raise InputError('expected an object, such as {"workflow": "ask", "question": "..."}.')
    named = next((value for key, value in fields.items() if key.lower() == "workflow"), None)
    if not named:
        raise InputError(f"workflow is missing. Choose from: {', '.join(SPECS)}.")
    spec = SPECS[spelled(str(named), SPECS, "workflow")]
    groups = (spec.inputs, spec.options, tuple(Settings.model_fields))
    fields = known_keys(fields, ("workflow", "id", *(key for group in groups for key in group)))
    inputs, options, own = ({key: fields[key] for key in group if fields.get(key) is not None} for group in groups)
    if "team" in spec.options and not options.get("team"):
        raise InputError("team is missing. Name a team file or a bundled team.")
    if unattended and "unattended" in spec.inputs:
        inputs["unattended"] = True
    paths = []
    for key in spec.paths:
        given = fields.get(key)
        paths += [path for path in (given if isinstance(given, list) else [given]) if path and isinstance(path, str)]
    if inputs.get("source") and not inputs.get("out"):
        source = Path(str(inputs["source"])).resolve()
        if Path.cwd().is_relative_to(source):
            paths.append(str(source.parent / "WareHouse"))  # the copy must not land inside the original
    options["allow"] = allowed_folders(None) + allowed_folders(paths)
    return Job(spec.command, inputs, options, settings | own)


def follow_up_input(runner: Runner, run: Run, text: str) -> dict[str, Any]:
    """Return the graph's input that carries a finished run on with `text`."""
    if not text.strip():
        raise InputError(EMPTY_FOLLOW_UP)
    return view_of(run["workflow"]).follow_up(runner.state(run), text)


def result_of(run: Run, values: Mapping[str, Any], pause: Any) -> Result:
    """Return the run's result as `--json` prints it. `pause` is the question that it waits on, if any."""
    status = run["status"]
    result = {
        "run": run["run"],
        "workflow": run["workflow"],
        "status": status,
        "stop_reason": values.get("stop_reason") or _REASONS.get(status, status),
        "usage": values.get("usage") or NOTHING,
        **{key: values.get(key, empty) for key, empty in SPECS[run["workflow"]].outputs.items()},
    }
    if status == "waiting" or (status == "stopped" and pause):
        if not (isinstance(pause, dict) and "kind" in pause and ("question" in pause or "limit" in pause)):
            question = pause if isinstance(pause, str) else json.dumps(pause, ensure_ascii=False, default=str)
            pause = {"kind": "tool", "question": question, "value": pause}  # a tool's own interrupt
        result |= {"interrupt": pause, "usage": pause.get("usage", result["usage"])}
    return result | ({"error": run["error"]} if status == "error" else {})


def lineages(runs: Sequence[Run]) -> dict[str, str]:
    """Map each run to its oldest ancestor through forks, or to itself."""
    first: dict[str, str] = {}
    for run in sorted(runs, key=lambda run: run["created"]):
        parent = run["forked_from"]
        first[run["run"]] = first.get(parent, parent) if parent else run["run"]
    return first


def token_event(text: str, metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {"event": "token", "id": metadata.get("call"), "text": text}

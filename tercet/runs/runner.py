"""What the commands need from a place that runs workflows."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tercet.checkpoints import Run
from tercet.checkpoints.records import Call
from tercet.models.usage import NOTHING
from tercet.specs import SPECS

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
    flag: str  # what a command needs in order to reach this place again

    def runs(self) -> list[Run]: ...
    def find(self, reference: str) -> Run: ...
    def state(self, run: Run) -> dict[str, Any]: ...
    def result(self, run: Run) -> Result: ...
    def calls(self, run: Run) -> list[Call]: ...
    def steps(self, run: Run) -> list[dict[str, Any]]: ...
    def start(self, job: Job, run: str, listener: Listener | None) -> Result: ...
    def resume(self, run: Run, reply: str | None, settings: dict[str, Any], listener: Listener | None) -> Result: ...
    def stop(self) -> None: ...


def result_of(run: Run, values: Mapping[str, Any], pause: Any) -> Result:
    """The run's result as `--json` prints it. `pause` is the question that it waits on, if any."""
    status = run["status"]
    result = {
        "run": run["run"],
        "workflow": run["workflow"],
        "status": status,
        "stop_reason": values.get("stop_reason") or _REASONS.get(status, status),
        "usage": values.get("usage") or NOTHING,
        **{key: values.get(key, empty) for key, empty in SPECS[run["workflow"]].outputs.items()},
    }
    if status in _REASONS and pause is not None:
        if not (isinstance(pause, dict) and "kind" in pause and ("question" in pause or "limit" in pause)):
            question = pause if isinstance(pause, str) else json.dumps(pause, ensure_ascii=False, default=str)
            pause = {"kind": "tool", "question": question, "value": pause}  # a tool's own interrupt
        result |= {"interrupt": pause, "usage": pause.get("usage", result["usage"])}
    return result | ({"error": run["error"]} if status == "error" else {})


def lineages(runs: Sequence[Run]) -> dict[str, str]:
    """For each run, the first of the runs that it was forked from, or itself."""
    first: dict[str, str] = {}
    for run in sorted(runs, key=lambda run: run["created"]):
        parent = run["forked_from"]
        first[run["run"]] = first.get(parent, parent) if parent else run["run"]
    return first


def token_event(text: str, metadata: Mapping[str, Any]) -> dict[str, Any]:
    return {"event": "token", "id": metadata.get("call"), "text": text}

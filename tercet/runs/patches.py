"""Applying a build's change, for `tercet apply` and for the viewer's button."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tercet.checkpoints import Run
from tercet.errors import InputError
from tercet.files import absolute
from tercet.nodes.chatchain.state import earlier_changes, project
from tercet.project.applying import Applied, apply_to
from tercet.runs.runner import Runner, lineages


def build_state(runner: Runner, run: Run) -> dict[str, Any]:
    """Return a build's state. Raises InputError for a run that has no change."""
    if run["workflow"] != "build":
        raise InputError(f"Run {run['run'][:8]} is a run of {run['workflow']}. Only a build has a change.")
    state = runner.state(run)
    if not state.get("dialogue"):
        raise InputError(f"Run {run['run'][:8]} has not read its project yet. Continue it with tercet resume.")
    return state


def destination(runner: Runner, state: Mapping[str, Any], to: Path | None = None) -> Path:
    if not to and (runner.server_flag or not state["source"]):
        raise InputError("This run has no original folder on this machine. Name a folder with --to.")
    return absolute(to or state["source"])


def apply_change(runner: Runner, run: Run, state: Mapping[str, Any], folder: Path) -> dict[str, Applied]:
    """Make the change in `folder`, and return the files that it touched. Raises Conflict, with nothing changed."""
    lineage = lineages(runner.runs())[run["run"]] if run["forked_from"] else run["run"]
    return apply_to(project(state), folder, lineage, earlier_changes(state))

"""tercet diff and tercet apply."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tercet.cli.manage import Reference
from tercet.cli.options import Json, Server, runner_for
from tercet.cli.terminal import note, print_json, say
from tercet.errors import InputError

if TYPE_CHECKING:
    from tercet.project.snapshot import Snapshot


def diff(
    reference: Reference,
    stat: Annotated[bool, Option("--stat", help="Only count the lines of each file.")] = False,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print a build's change as a patch that `git apply` takes."""
    from tercet.project.patches import diffstat, patch

    project, _ = _change(reference, server)
    if as_json:
        print_json({"changed": project.changed, "patch": patch(project)})
    elif not project.changed:
        note("The run changed nothing.")
    elif stat:
        say(diffstat(project))
    elif sys.stdout.isatty():
        for line in patch(project).replace("\r\n", "\n").removesuffix("\n").split("\n"):
            say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
    else:
        sys.stdout.buffer.write(patch(project).encode())  # byte for byte, whatever the locale and the line ends


def apply(
    reference: Reference,
    to: Annotated[Path | None, Option(metavar="DIR", help="Default: the folder that --path named.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make a build's change in the original folder: all of it, or on a conflict none."""
    from tercet.project.patches import Conflict, apply_to, diffstat

    project, source = _change(reference, server)
    if not to and (server or not source):
        raise InputError("This run has no original folder on this machine. Name a folder with --to.")
    folder = (to or Path(source)).expanduser().resolve()
    try:
        written = apply_to(project, folder)
    except Conflict as conflict:
        if as_json:
            print_json({"path": str(folder), "changed": {}, "conflicts": conflict.names})
        raise
    if as_json:
        print_json({"path": str(folder), "changed": {name: project.changed[name] for name in written}, "conflicts": []})
    elif written:
        say(diffstat(project.original.apply({name: project.changes[name] for name in written})))
        say(f"Applied to {folder}.")
    else:
        say(f"{folder} already has the change." if project.changed else "The run changed nothing.")


def _change(reference: str, server: str | None) -> "tuple[Snapshot, str]":
    """A run's files, and the folder that it started from."""
    from tercet.nodes.chatchain.state import project

    runner = runner_for(server)
    run = runner.find(reference)
    if run["workflow"] != "build":
        raise InputError(f"Run {run['run'][:8]} is a run of {run['workflow']}. Only a build has a change.")
    state = runner.state(run)
    if not state.get("dialogue"):
        raise InputError(f"Run {run['run'][:8]} has not read its project yet. Continue it with tercet resume.")
    if run["status"] != "done":
        note(f"The run is {run['status']}: this is its change so far, which has no verdict.")
    elif state["verdict"] != "verified":
        note(f"The change's verdict is {state['verdict']}.")
    return project(state), state["source"]

"""tercet diff and tercet apply."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from tercet.cli.options import Json, Reference, Server, runner_for
from tercet.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from tercet.checkpoints import Run
    from tercet.project.applying import Applied
    from tercet.runs.runner import Runner


def diff(
    reference: Reference,
    stat: Annotated[bool, Option("--stat", help="Only count the lines of each file.")] = False,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Print a build's change as a patch that `git apply` takes."""
    from tercet.nodes.chatchain import state as build
    from tercet.project.patches import diffstat, git_prefix, patch

    _, state = _build(runner_for(server), reference)
    project = build.project(state)
    text = patch(project, git_prefix(Path(state["source"])) if state["source"] and not server else "")
    if as_json:
        print_json({"changed": project.changed, "patch": text})
    elif not project.changed:
        note("The run changed nothing.")
    elif stat:
        say(diffstat(project))
    elif sys.stdout.isatty():
        for line in text.replace("\r\n", "\n").removesuffix("\n").split("\n"):
            say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]))
    else:
        sys.stdout.buffer.write(text.encode())  # byte for byte, whatever the locale and the line ends


def apply(
    reference: Reference,
    to: Annotated[Path | None, Option(metavar="DIR", help="Default: the folder that --path named.")] = None,
    server: Server = None,
    as_json: Json = False,
) -> None:
    """Make a build's change in the original folder: all of it, or on a conflict none."""
    from tercet.nodes.chatchain.state import project
    from tercet.project.applying import Conflict
    from tercet.runs.patches import apply_change, destination

    runner = runner_for(server)
    run, state = _build(runner, reference)
    folder = destination(runner, state, to)
    try:
        with _unwinding_on(signal.SIGTERM, signal.SIGHUP):
            written = apply_change(runner, run, state, folder)
    except Conflict as conflict:
        if as_json:
            print_json({"path": str(folder), "changed": {}, "conflicts": conflict.names})
        raise
    if as_json:
        print_json({"path": str(folder), "changed": {name: written[name].kind for name in written}, "conflicts": []})
    elif written:
        say(_diffstat(written))
        say(f"Applied to {folder}.")
    else:
        say(f"{folder} already has the change." if project(state).changed else "The run changed nothing.")


def _diffstat(written: "dict[str, Applied]") -> str:
    from tercet.project.patches import diffstat
    from tercet.project.snapshot import Snapshot

    old = {name: each.old.decode(errors="replace") for name, each in written.items() if each.old is not None}
    new = {name: None if each.new is None else each.new.decode(errors="replace") for name, each in written.items()}
    return diffstat(Snapshot.of(old).apply(new))


@contextmanager
def _unwinding_on(*numbers: signal.Signals) -> Iterator[None]:
    """These signals end the process as Ctrl-C does, by an exception, so that work which is half done is undone."""
    caught = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # not under nohup
    for number in caught:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def _build(runner: "Runner", reference: str) -> "tuple[Run, dict[str, Any]]":
    """Return the build and its state, with a warning unless its change is verified."""
    from tercet.runs.patches import build_state

    run = runner.find(reference)
    state = build_state(runner, run)
    if run["status"] != "done":
        note(f"The run is {run['status']}: this is its change so far, which has no verdict.")
    elif state["verdict"] != "verified":
        note(f"The change's verdict is {state['verdict']}.")
    return run, state

"""A run's files, recreated from its state."""

import os
from pathlib import Path

from tercet.checkpoints import Run
from tercet.errors import InputError, TercetError
from tercet.files import digest, home, read_text, write_atomically
from tercet.project import outputs
from tercet.project.snapshot import place
from tercet.runs.runner import Result, Runner
from tercet.runs.views import view_of


def export(runner: Runner, run: Run, folder: Path) -> list[str]:
    """Write the files into `folder`, or none of them if one would replace something different."""
    outputs.require_writable(folder)
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder.")
    made = view_of(run["workflow"]).export(runner.state(run), runner.calls(run))
    # A build's folder already has its records, written a moment earlier and so not quite the same.
    records = {name: text.encode() for name, text in made["records"].items() if not os.path.lexists(folder / name)}
    files = made["files"] | records
    try:
        clashes = [name for name in sorted(files) if _is_taken(folder, name, files[name])]
        if clashes:
            raise InputError(f"{folder} already has a different {', '.join(clashes[:5])}. Choose another folder.")
        missing = {name: data for name, data in files.items() if not os.path.lexists(folder / name)}
        outputs.write(folder, missing, made.get("modes"))
    except OSError as error:
        raise TercetError(f"Cannot write to {folder}: {error.strerror}.") from None
    return sorted(files)


def _is_taken(folder: Path, name: str, data: bytes) -> bool:
    if any((folder / parent).is_symlink() or (folder / parent).is_file() for parent in Path(name).parents[:-1]):
        return True
    path = place(folder, name)
    return os.path.lexists(path) and not outputs.holds(path, data)


def remember_destination(run: str, path: Path) -> None:
    """Note where on this machine a run's report or files are wanted, so that a resume needs no --out."""
    outputs.require_writable(path)
    write_atomically(home() / "destinations" / digest(run), str(path.resolve()))


def deliver(runner: Runner, result: Result) -> None:
    """Bring a finished run's output here: the files of a build that ran on a server, or an answer's report."""
    noted = home() / "destinations" / digest(result["run"])
    wanted = Path(read_text(noted)) if noted.exists() else None
    is_remote_build = result["workflow"] == "build" and runner.server_flag
    if not (is_remote_build or wanted):
        return
    made = view_of(result["workflow"]).export(runner.state(runner.find(result["run"])), [])
    wanted = wanted or Path("WareHouse", Path(result["path"]).name).resolve()
    try:
        is_here = is_remote_build and wanted == Path(result["path"])
        if is_here and all(outputs.holds(wanted / name, data) for name, data in made["files"].items()):
            return  # the server works in this very folder, and has written its own records
        if is_remote_build:
            result["path"] = str(wanted)
            files = made["files"] | {name: text.encode() for name, text in made["records"].items()}
            outputs.prune(wanted, files)
            notes = outputs.write(wanted, files, made.get("modes"))
        else:
            notes = outputs.write(wanted.parent, {wanted.name: made["files"]["report.md"]})
    except OSError as error:  # the result is still to be shown
        notes = [f"Cannot write {wanted}: {error.strerror}. Use: tercet export {result['run']} DIR{runner.server_flag}"]
    result["notes"] = [*result["notes"], *notes]

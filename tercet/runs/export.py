"""A run's files, recreated from its state."""

from pathlib import Path

from tercet.checkpoints import Run
from tercet.errors import InputError, TercetError
from tercet.files import digest, home, inside, read_text, write_atomically
from tercet.runs.runner import Result, Runner
from tercet.runs.views import view_of


def export(runner: Runner, run: Run, folder: Path) -> list[str]:
    """Write the files into `folder`, or none of them if one would replace something different."""
    made = view_of(run["workflow"]).export(runner.state(run), runner.calls(run))
    # A build's folder already has its records, written a moment earlier and so not quite the same.
    records = {name: text.encode() for name, text in made["records"].items() if not (folder / name).exists()}
    files = made["files"] | records
    paths = {name: inside(folder, name) for name in files}
    try:
        clashes = [name for name, path in paths.items() if path.exists() and path.read_bytes() != files[name]]
        if clashes:
            raise InputError(f"{folder} already has a different {', '.join(clashes[:5])}. Choose another folder.")
        for name, path in paths.items():
            write_atomically(path, files[name])
        for name in made.get("executable", []):
            paths[name].chmod(paths[name].stat().st_mode | 0o100)
    except OSError as error:
        raise TercetError(f"Cannot write to {folder}: {error.strerror}.") from None
    return sorted(files)


def remember_destination(run: str, path: Path) -> None:
    """Note where on this machine a run's report or files are wanted, so that a resume needs no --out."""
    write_atomically(home() / "destinations" / digest(run), str(path.resolve()))


def deliver(runner: Runner, result: Result) -> None:
    """Bring a finished run's output here: the files of a build that ran on a server, or an answer's report."""
    noted = home() / "destinations" / digest(result["run"])
    wanted = Path(read_text(noted)) if noted.exists() else None
    if result["workflow"] == "build" and runner.flag:
        folder = wanted or Path("WareHouse", Path(result["path"]).name).resolve()
        if not folder.exists() or not any(folder.iterdir()):
            export(runner, runner.find(result["run"]), folder)
        result["path"] = str(folder)
    elif wanted and not wanted.exists():
        state = runner.state(runner.find(result["run"]))
        write_atomically(wanted, view_of("ask").export(state, [])["files"]["report.md"])

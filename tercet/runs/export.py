"""A run's files, recreated from its state."""

import json
from base64 import b64decode
from pathlib import Path
from typing import Any

from tercet.checkpoints import Run
from tercet.errors import InputError, TercetError
from tercet.files import digest, home, inside, read_text, write_atomically
from tercet.nodes.chatchain.delivery import records
from tercet.runs.local import Local
from tercet.runs.runner import Result, Runner


def export(runner: Runner, run: Run, folder: Path) -> list[str]:
    """Write the files into `folder`, or none of them if one would replace something different."""
    state = runner.state(run)
    binary = {name: b64decode(data) for name, data in {**state.get("assets", {}), **state.get("workspace", {})}.items()}
    own: dict[str, str] = {}
    if run["workflow"] == "build" and state.get("dialogue"):
        own = state["files"]
        calls = runner.store.calls(run["run"]) if isinstance(runner, Local) else []
        extra = records(state, state.get("company", {}), calls)
    elif run["workflow"] == "ask":
        extra = {"report.md": markdown_report(state)}
    else:
        extra = {"messages.json": json.dumps(state.get("messages", []), indent=2, ensure_ascii=False) + "\n"}
    files = binary | {name: text.encode() for name, text in own.items()}
    # A build's folder already has its records, written a moment earlier and so not quite the same.
    files |= {name: text.encode() for name, text in extra.items() if not (own and (folder / name).exists())}
    paths = {name: inside(folder, name) for name in files}
    try:
        if clashes := [name for name, path in paths.items() if path.exists() and path.read_bytes() != files[name]]:
            raise InputError(f"{folder} already has a different {', '.join(clashes[:5])}. Choose another folder.")
        for name, path in paths.items():
            write_atomically(path, files[name])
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
        write_atomically(wanted, markdown_report(runner.state(runner.find(result["run"]))))


def markdown_report(state: dict[str, Any]) -> str:
    def quoted(text: str) -> str:
        return "\n".join(f"    {line}" for line in text.splitlines())  # a code block, where no text becomes markup

    answer = state.get("answer", "").replace("<", "\\<").replace("![", "!\\[")
    parts = ["# Question", quoted(state.get("question", "")), "# Answer", answer or "(not answered yet)"]
    if notes := state.get("notes"):
        parts += ["# Notes", quoted("\n".join(notes))]
    steps = (f"#{s['id']} = {s['tool']}[{s['input']}]\n  {s['status']}: {s['output']}" for s in state.get("steps", []))
    parts += ["# Plan", quoted("\n".join(steps))]
    for source in state.get("sources", []):
        heading = f"## Source [{source['id']}]{'' if source['cited'] else ' (not cited)'}"
        parts += [heading, quoted(f"{source['title']}\n{source['location']}\n\n{source['text']}")]
    return "\n\n".join(parts) + "\n"

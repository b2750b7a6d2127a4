"""Keeping the project's folder in step with the run's state, without ever overwriting what the user wrote."""

import os
import subprocess
from base64 import b64decode
from collections.abc import Mapping
from pathlib import Path

from tercet.errors import TercetError
from tercet.files import inside, permit, write_atomically
from tercet.nodes.chatchain.state import BuildState, Changes, Options, Turn, applied
from tercet.runtime.ledger import Ledger
from tercet.runtime.node import Update

OURS = ".tercet-new"


def project_folder(state: BuildState, ledger: Ledger) -> Path:
    """Checked at every use, because a request to a server can edit state."""
    path = permit(state["path"], ledger.run.allow)
    return path if state["owner"] == ledger.run_id else path.with_name(f"{path.name}-{ledger.run_id[:8]}")


def commit(state: BuildState, ledger: Ledger, options: Options, turns: list[Turn]) -> Update:
    """Book the turns, and write the files that they changed."""
    changes: Changes = {name: text for entry in turns for name, text in entry.get("files", {}).items()}
    if not changes:
        return {"dialogue": turns} if turns else {}
    folder = project_folder(state, ledger)
    notes = save(folder, state, applied(state["files"], changes), [*state["dialogue"], *turns])
    if options.company.switches.git_management:
        git_commit(folder, turns[-1])
    return {"dialogue": turns, "files": changes, "notes": list(dict.fromkeys(state["notes"] + notes))}


def save(folder: Path, state: BuildState, files: Mapping[str, str], dialogue: list[Turn]) -> list[str]:
    """Write `files`. A file on disk may be replaced only if it is one of the run's own versions."""
    versions = [
        (name, text.encode()) for entry in dialogue for name, text in entry.get("files", {}).items() if text is not None
    ]
    wanted = {name: b64decode(data) for name, data in state["assets"].items()} | {
        name: text.encode() for name, text in files.items()
    }
    notes = []
    try:
        for name in sorted({*wanted, *dict(versions)}, key=wanted.__contains__):  # removals first
            path = inside(folder, name)
            present = path.read_bytes() if path.is_file() else None
            if present == wanted.get(name):
                continue
            edited = present is not None and (name, present) not in versions
            if name not in wanted:
                if not edited:
                    path.unlink()
            elif edited:
                write_atomically(path.with_name(path.name + OURS), wanted[name])
                notes.append(f"Your edit of {name} was kept. The run's own version, which it tests, is {name}{OURS}.")
            else:
                write_atomically(path, wanted[name])
    except OSError as error:
        raise TercetError(f"Cannot write the project to {folder}: {error.strerror}. Make room, then resume.") from None
    return notes


def git_commit(folder: Path, entry: Turn) -> None:
    # No configuration is read: it could name a hook or a filter for the model's files to trigger.
    environment = {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
    message = entry["phase"] + (f", round {entry['round']}" if entry["round"] else "")

    def git(*arguments: str) -> str:
        command = ["git", "-c", "user.name=Tercet", "-c", "user.email=tercet@localhost", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout

    try:
        git("init", "--initial-branch=main")
        git("add", "--all", "--", ".", ":!.venv")
        if git("diff", "--cached", "--name-only"):
            git("commit", "--message", message)
    except subprocess.CalledProcessError as error:
        raise TercetError(f"git failed in {folder}: {error.stderr.strip()}") from None

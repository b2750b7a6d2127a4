"""Keeping the project's folder in step with the run, without overwriting what the user wrote or following a link."""

import os
import shutil
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tercet.errors import TercetError
from tercet.project.snapshot import Snapshot, place

OURS = ".tercet-new"
LOCK_PATIENCE = 2  # seconds for a git that is still at work to finish
_CREATING = threading.Lock()  # candidates run side by side


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TercetError(f"Cannot write the project to {folder}: {error.strerror}. Make room, then resume.") from None


def create(folder: Path, files: Snapshot) -> None:
    """Make a missing folder. It appears whole or not at all, so that one which exists needs only the later changes."""
    draft = folder.with_name(f".{folder.name}{OURS}")
    with _CREATING, writing(folder):
        if folder.exists():
            return
        if draft.is_symlink():
            draft.unlink()
        shutil.rmtree(draft, ignore_errors=True)
        files.write_to(draft)
        draft.rename(folder)


def save(folder: Path, before: Snapshot, after: Snapshot) -> list[str]:
    """Write the run's changes. A file that is not as the run left it is the user's, and stays. Gives notes on those."""
    notes = []
    with writing(folder):
        for name in sorted({*before.changes, *after.changes}, key=after.has):  # removals first
            path = place(folder, name, set())
            present = path.read_bytes() if path.is_file() and not path.is_symlink() else None
            if not path.is_symlink() and present == _content(after, name):
                continue
            if not path.is_symlink() and present in (None, _content(before, name)):
                after.write(folder, name)
            elif name in after:
                Snapshot.of({name + OURS: after[name]}).write(folder, name + OURS)
                notes.append(f"Your edit of {name} was kept. The run's own version, which it tests, is {name}{OURS}.")
    return notes


def _content(files: Snapshot, name: str) -> bytes | None:
    return files.data(name) if files.has(name) else None


def commit(folder: Path, message: str) -> None:
    data = folder / ".git"
    if data.is_symlink() or data.is_file():
        raise TercetError(f"{data} leads to another repository, and Tercet does not write there. Remove it.")
    _clear_stale_locks(data)
    # No configuration is read: it could name a hook or a filter for the model's files to trigger.
    environment = {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}

    def git(*arguments: str) -> str:
        command = ["git", "-c", "user.name=Tercet", "-c", "user.email=tercet@localhost", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout

    try:
        git("init", "--initial-branch=main")
        git("add", "--all", "--", ".", ":!.venv", ":!node_modules")
        if git("diff", "--cached", "--name-only"):
            git("commit", "--message", message)
    except subprocess.CalledProcessError as error:
        raise TercetError(f"git failed in {folder}: {error.stderr.strip()}") from None


def _clear_stale_locks(data: Path) -> None:
    """A git that was killed with the run leaves its locks behind."""
    for lock in [*data.glob("*.lock"), *data.glob("refs/heads/*.lock")]:
        deadline = time.monotonic() + LOCK_PATIENCE
        while lock.exists() and time.monotonic() < deadline:
            time.sleep(0.1)
        lock.unlink(missing_ok=True)

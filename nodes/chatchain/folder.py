"""Keeping the project's folder in step with the run, without overwriting what the user wrote or following a link."""

import os
import re
import shutil
import subprocess
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tercet.errors import TercetError
from tercet.files import absolute, permit
from tercet.project import outputs
from tercet.project.history import git_environment
from tercet.project.records import records_in
from tercet.project.snapshot import Snapshot, place

LOCK_PATIENCE = 2  # seconds for a git that is still at work to finish
_CREATING = threading.Lock()  # candidates run side by side


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TercetError(f"Cannot write the project to {folder}: {error.strerror}. Make room, then resume.") from None


def permitted(path: str, allow: Sequence[str]) -> Path:
    """A run's folder, provided that it is allowed. So is a fork's, beside a parent's that is allowed by its name."""
    resolved = absolute(path)
    if not any(re.fullmatch(rf"{re.escape(each)}(-[0-9a-f]{{8}})+", str(resolved)) for each in allow):
        permit(path, allow)
    return resolved


def create(folder: Path, files: Snapshot) -> None:
    """Make a missing folder. It appears whole or not at all, so that one which exists needs only the later changes."""
    draft = folder.with_name(f".{folder.name}{outputs.BESIDE}")
    with _CREATING, writing(folder):
        if folder.exists():
            return
        if draft.is_symlink():
            draft.unlink()
        shutil.rmtree(draft, ignore_errors=True)
        files.write_to(draft)
        draft.rename(folder)


def fill(folder: Path, original: Snapshot) -> None:
    """Copy the project in. After a crash on the way, write only the files that are missing or cut short."""
    with writing(folder):
        if not folder.is_dir() or not any(folder.iterdir()):
            original.write_to(folder)
            return
        for name in original.names:
            path = place(folder, name)
            if not os.path.lexists(path) or (_is_file(path) and original.data(name).startswith(path.read_bytes())):
                original.write(folder, name)


def save(folder: Path, before: Snapshot, after: Snapshot, names: Collection[str] = ()) -> list[str]:
    """Write the run's changes. A file that is not as the run left it is the user's, and stays. Gives notes on those."""
    notes = []
    with writing(folder):
        for name in sorted(names or {*before.changes, *after.changes}, key=after.has):  # removals first
            path = place(folder, name)
            present = path.read_bytes() if _is_file(path) else None
            if not path.is_symlink() and present == after.content(name):
                continue
            is_ours = not path.is_symlink() and present in (None, before.content(name))
            if is_ours or outputs.is_replaceable(folder, name):  # a record gives way to the project's file
                after.write(folder, name)
            elif name in after:
                beside = name + outputs.BESIDE
                notes.append(f"Your edit of {name} was kept. The run's own version, which it tests, is {beside}.")
                notes += outputs.write(folder, {beside: after.data(name)})
    return notes


def save_records(folder: Path, records: Mapping[str, bytes], project: Collection[str]) -> list[str]:
    """Write the records in place of the last ones. Gives notes on those that the user has edited, which stay."""
    with writing(folder):
        outputs.prune(folder, {*records, *project})
        return outputs.write(folder, records)


def _is_file(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()


def commit(folder: Path, message: str) -> None:
    data = folder / ".git"
    if data.is_symlink() or data.is_file():
        raise TercetError(f"{data} leads to another repository, and Tercet does not write there. Remove it.")
    _clear_stale_locks(data)
    environment = git_environment()

    def git(*arguments: str) -> str:
        command = ["git", "-c", "user.name=Tercet", "-c", "user.email=tercet@localhost", *arguments]
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout

    try:
        git("init", "--initial-branch=main")
        apart = [".venv", "node_modules", ".tercet", *records_in(folder, [path.name for path in folder.iterdir()])]
        git("add", "--all", "--", ".", *(f":!{name}" for name in apart))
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

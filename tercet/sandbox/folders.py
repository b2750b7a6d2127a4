"""The folder that generated code works in. Once code has run there, any name in it may be a link that leads out."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from uuid import uuid4

from tercet.errors import InputError, TercetError

MAX_COLLECTED = 200_000_000  # bytes
# It waits for the end of its input, which comes when Tercet is done with the folder or is killed.
_JANITOR = 'read -r line; rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'


class SandboxError(TercetError):
    """The machine's fault, never the program's."""


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        where = tempfile.tempdir or "the temporary folder"
        raise SandboxError(f"The sandbox cannot work in {where}: {error.strerror}. Mend that, then resume.") from None


@contextmanager
def workspace(files: Mapping[str, str | bytes]) -> Iterator[Path]:
    """A throwaway folder that holds `files`. Its parent is all that a sandboxed command can write to."""
    with explained():
        root = Path(tempfile.gettempdir()).resolve() / f"tercet-{uuid4().hex[:12]}"
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, root],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            start_new_session=True,
        )
    try:
        with explained():
            root.mkdir(mode=0o700)
            (root / "project").mkdir()
            (root / "home").mkdir()
        for name, content in files.items():
            put(root / "project", name, content)
        yield root / "project"
    finally:
        janitor.communicate(b"\n")


def put(folder: Path, name: str, content: str | bytes, mode: int = 0o755) -> Path:
    """Write a file, replacing whatever stands in its way rather than following it. `folder` may be in the way too."""
    relative = PurePosixPath(name)
    if not relative.parts or relative.is_absolute() or "\0" in name or {"..", ".git"} & set(name.lower().split("/")):
        raise InputError(f"{name!r} is a path outside the project.")
    if any(len(os.fsencode(part)) > 255 for part in relative.parts):
        raise InputError(f"The file name {name[:40]!r}... is too long.")
    with explained():
        for parent in reversed(relative.parents):
            step = folder / parent
            if step.is_symlink() or not step.is_dir():
                step.unlink(missing_ok=True)
                step.mkdir()
            elif not os.access(step, os.W_OK | os.X_OK):
                step.chmod(0o755)
        path = folder / relative
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
    return path


def collect(folder: Path, max_bytes: int = MAX_COLLECTED) -> tuple[dict[str, bytes], list[str]]:
    """The folder's ordinary files, and for each other entry its name with the reason that it was skipped."""
    files: dict[str, bytes] = {}
    skipped = []
    waiting = [folder]
    while waiting:
        path = waiting.pop()
        name = path.relative_to(folder).as_posix()
        printable = os.fsencode(name).decode(errors="replace")
        try:
            facts = path.lstat()
            if printable != name:
                skipped.append(f"{printable} (its name is not UTF-8)")
            elif stat.S_ISDIR(facts.st_mode):
                waiting += sorted(path.iterdir(), reverse=True)
            elif not stat.S_ISREG(facts.st_mode) or path == folder:
                skipped.append(f"{name} ({'a link' if stat.S_ISLNK(facts.st_mode) else 'not an ordinary file'})")
            elif facts.st_size > max_bytes:
                skipped.append(f"{name} (too large)")
            else:
                files[name] = path.read_bytes()
                max_bytes -= facts.st_size
        except OSError as error:
            skipped.append(f"{printable[:200]} ({error.strerror})")
    return files, skipped

"""Writing reports, records and exports. A file is replaced only while it is as Tercet wrote it."""

import json
import os
import stat
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from hashlib import file_digest, sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from tercet.errors import InputError
from tercet.files import digest, home, write_atomically
from tercet.project.snapshot import place, remove

BESIDE = ".tercet-new"  # the ending of Tercet's version of a file that the user has edited

Hashes = dict[str, list[str]]  # for each name, what Tercet last wrote there, and what that replaced


def require_writable(path: Path) -> None:
    """Refuse, before any work is done, a file or folder that could not be created or filled."""
    existing = next(each for each in [path, *path.absolute().parents] if os.path.lexists(each))
    folder = path.parent if existing == path and not os.path.isdir(path) else existing  # noqa: PTH112
    if not os.path.isdir(folder) or not os.access(folder, os.W_OK | os.X_OK):  # noqa: PTH112
        raise InputError(f"Cannot write {path}: {folder} is not a folder that you may write to.")
    try:  # permissions do not show a name that is too long, or a file system that takes no files
        with TemporaryDirectory(dir=folder, prefix=".tercet-") as trial:
            Path(trial, os.path.relpath(path, folder)).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def is_replaceable(folder: Path, name: str) -> bool:
    """Whether there is no such file, or one that is as Tercet wrote it."""
    return _is_replaceable(folder / name, _read(folder).get(name, []))


def write(folder: Path, files: Mapping[str, bytes], modes: Mapping[str, int] | None = None) -> list[str]:
    """Write the files, each beside any that is the user's. Gives notes on those.

    `modes` are as `stat` gives them. The content of a link is its target.
    """
    notes, places = [], {}
    with _hashes(folder) as hashes:
        for name, data in files.items():
            target, wanted = name, sha256(data).hexdigest()
            while (present := _hash(place(folder, target))) != wanted:
                if _is_replaceable(folder / target, hashes.get(target, [])):
                    places[target] = name
                    break
                target += BESIDE
            hashes[target] = [wanted, present]
            if target != name:
                notes.append(f"Your edit of {name} was kept. The run's own version is {target}.")
    for target, name in places.items():
        path, mode = folder / target, (modes or {}).get(name)
        if mode and stat.S_ISLNK(mode):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(os.fsdecode(files[name]))
        else:
            write_atomically(path, files[name], mode and stat.S_IMODE(mode))
    return notes


def prune(folder: Path, keep: Collection[str]) -> None:
    """Remove what Tercet wrote there earlier and no longer needs, unless it was edited."""
    with _hashes(folder) as hashes:
        for name in [name for name in hashes if name not in keep and not name.endswith(BESIDE)]:
            if _is_replaceable(place(folder, name), hashes.pop(name)):
                remove(folder, folder / name)


def adopt(folder: Path, names: Collection[str]) -> None:
    """Take these files for Tercet's own, in a folder that was written before it kept track."""
    with _hashes(folder) as hashes:
        if not hashes:
            hashes |= {name: [_hash(folder / name)] for name in names}


def holds(path: Path, data: bytes) -> bool:
    return _hash(path) == sha256(data).hexdigest()


def _is_replaceable(path: Path, own: list[str]) -> bool:
    if not os.path.lexists(path) or (path.is_symlink() and path.name.endswith(BESIDE)):
        return True
    return bool(own) and _hash(path) in filter(None, own)


def _hash(path: Path) -> str:
    if path.is_symlink():
        return sha256(os.fsencode(path.readlink())).hexdigest()
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return file_digest(file, sha256).hexdigest()


def _hashes_file(folder: Path) -> Path:
    return home() / "written" / digest(folder.resolve())


def _read(folder: Path) -> Hashes:
    return json.loads(_hashes_file(folder).read_bytes()) if _hashes_file(folder).exists() else {}


@contextmanager
def _hashes(folder: Path) -> Iterator[Hashes]:
    with FileLock(home() / "written.lock"):
        hashes = _read(folder)
        yield hashes
        write_atomically(_hashes_file(folder), json.dumps(hashes))

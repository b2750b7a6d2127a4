"""Making a run's change in the user's own folder: all of it or none, from where the last `apply` left off."""

import json
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from filelock import FileLock

from tercet.errors import InputError, TercetError
from tercet.files import create, digest, home, write_atomically
from tercet.project.merging import Clash, Content, merged
from tercet.project.snapshot import Changes, Kind, Snapshot, place, remove


class Conflict(TercetError):
    def __init__(self, folder: Path, reasons: dict[str, str]) -> None:
        self.names, self.reasons = list(reasons), reasons
        listed = "".join(f"\n  {name}: {reason}" for name, reason in reasons.items())
        super().__init__(f"Nothing was changed in {folder}, because these files conflict with the change:{listed}")


class Applied(NamedTuple):
    """One file of the folder, before and after."""

    old: Content
    new: Content

    @property
    def kind(self) -> Kind:
        return "added" if self.old is None else "deleted" if self.new is None else "modified"


def apply_to(project: Snapshot, folder: Path, lineage: str, earlier: Sequence[Changes] = ()) -> dict[str, Applied]:
    """Make the change in `folder`, around whatever was edited there since. Gives the files that it touched.

    `lineage` names the run and its forks, whose versions take each other's place. `earlier` holds the run's earlier
    versions, which may have reached the folder by other means, such as `git apply`.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Name the project's folder with --to.")
    folder = folder.resolve()
    record = _records(lineage) / digest(folder, project.original.fingerprint)
    with _transaction(folder) as journal:
        applied: list[Changes] = json.loads(record.read_bytes()) if record.exists() else []
        wanted = _plan(project, folder, [{}, *earlier, project.changes], applied)
        if wanted:
            _swap(project, folder, wanted, journal)
        write_atomically(record, json.dumps([*(each for each in applied if each != project.changes), project.changes]))
        if wanted:
            journal.commit()
    return wanted


def forget_applied(lineage: str) -> None:
    shutil.rmtree(_records(lineage), ignore_errors=True)


def _records(lineage: str) -> Path:
    return home() / "applied" / digest(lineage)


def _plan(project: Snapshot, folder: Path, history: list[Changes], applied: list[Changes]) -> dict[str, Applied]:
    versions, made = ([project.original.apply(changes) for changes in group] for group in (history, applied))
    wanted: dict[str, Applied] = {}
    conflicts: dict[str, str] = {}
    # Sorted, a file comes before the files of the folder that takes its place.
    for name in sorted({name for version in [*versions, *made] for name in version.changes}):
        try:
            present = _present(project, folder, name, wanted)
            new = merged(present, [each.content(name) for each in versions], [each.content(name) for each in made])
        except Clash as clash:
            if project.content(name) != (made or versions[:1])[-1].content(name):
                conflicts[name] = str(clash)
            continue
        if new != present:
            wanted[name] = Applied(present, new)
    for name, (_, new) in wanted.items():
        if new is not None and _is_folder(folder / name):
            held = (path.relative_to(folder).as_posix() for path in (folder / name).rglob("*") if not _is_folder(path))
            if not all(each in wanted for each in held) or not any((folder / name).iterdir()):
                conflicts[name] = "it is now a folder"
    if conflicts:
        raise Conflict(folder, conflicts)
    return wanted


def _present(project: Snapshot, folder: Path, name: str, wanted: dict[str, Applied]) -> Content:
    for parent in reversed(Path(name).parents[:-1]):
        if parent.as_posix() in wanted and wanted[parent.as_posix()].new is None:
            return None
        if (folder / parent).is_symlink():
            raise Clash("its folder is now a link")
        if (folder / parent).is_file():
            if project.has(name):
                raise Clash(f"{parent} is a file, not a folder")
            return None
    path = place(folder, name)
    if path.is_symlink() and not project.original.is_link(name):
        raise Clash("it is now a link")
    if path.exists() and not (path.is_symlink() or path.is_file() or path.is_dir()):
        raise Clash("it is not a regular file")
    return _content(path)


def _content(path: Path) -> Content:
    if path.is_symlink():
        return os.fsencode(path.readlink())
    return path.read_bytes() if path.is_file() else None


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _hash(content: Content) -> str:
    return "" if content is None else sha256(content).hexdigest()


class _Journal:
    """What an `apply` is about to do in a folder, kept in TERCET_HOME so that the next can undo it after kill -9."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = home() / "applied" / f"{digest(folder)}.journal"
        # With this ending, a build that reads the folder in the meantime leaves it out.
        self.scratch = folder / f".tercet-{uuid4().hex[:8]}.tercet-new"

    def begin(self, wanted: dict[str, Applied]) -> None:
        """The old content of the nth file must already be in the scratch folder, as `n.old`."""
        steps = [[name, _hash(old), _hash(new)] for name, (old, new) in wanted.items()]
        write_atomically(self.path, json.dumps({"scratch": self.scratch.name, "steps": steps}))

    def commit(self) -> None:
        self.begin({})

    def roll_back(self) -> None:
        """Put back each file that still is as an unfinished `apply` wrote it, and tidy up."""
        if not self.path.exists():
            return
        noted = json.loads(self.path.read_bytes())
        scratch = self.folder / noted["scratch"]
        for number, (name, old, new) in reversed(list(enumerate(noted["steps"]))):
            path, backup = self.folder / name, scratch / f"{number}.old"
            if any((self.folder / parent).is_symlink() for parent in Path(name).parents[:-1]):
                continue
            if _hash(_content(path)) == new and not _is_folder(path) and (not old or os.path.lexists(backup)):
                _move_in(self.folder, name, backup)
        shutil.rmtree(scratch, ignore_errors=True)
        self.path.unlink()


@contextmanager
def _transaction(folder: Path) -> Iterator[_Journal]:
    journal = _Journal(folder)
    try:
        journal.path.parent.mkdir(exist_ok=True)
        with FileLock(journal.path.with_suffix(".lock")):
            journal.roll_back()
            try:
                yield journal
            finally:
                journal.roll_back()
    except OSError as error:
        raise TercetError(f"Nothing was changed in {folder}: {error.filename}: {error.strerror}.") from None


def _swap(project: Snapshot, folder: Path, wanted: dict[str, Applied], journal: _Journal) -> None:
    """Write every new file aside, and a copy of every old one. Then move the new ones in."""
    journal.begin({})
    journal.scratch.mkdir(mode=0o700)
    steps = dict(sorted(wanted.items(), key=lambda step: step[1].new is not None))  # removals first
    for number, (name, (old, new)) in enumerate(steps.items()):
        path, draft = folder / name, journal.scratch / f"{number}.new"
        if old is not None:
            shutil.copy2(path, draft.with_suffix(".old"), follow_symlinks=False)
        if new is not None and project.is_link(name):
            draft.symlink_to(os.fsdecode(new))
        elif new is not None:
            create(draft, new, project.mode(name))
            if old is not None and not path.is_symlink():
                shutil.copymode(path, draft)
    journal.begin(steps)
    for number, name in enumerate(steps):
        _move_in(folder, name, journal.scratch / f"{number}.new")


def _move_in(folder: Path, name: str, source: Path) -> None:
    path = folder / name
    if os.path.lexists(source):
        path.parent.mkdir(parents=True, exist_ok=True)
        source.replace(path)
    else:
        remove(folder, path)

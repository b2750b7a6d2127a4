"""A project's files at one moment: a base, which is stored once, and the changes to it."""

import os
from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal
from uuid import uuid4

from tercet.errors import TercetError
from tercet.files import create, digest
from tercet.project import bases
from tercet.project.bases import Base, Item
from tercet.project.reading import Reader

Files = dict[str, str]
Changes = dict[str, str | None]  # None deletes a file
Kind = Literal["added", "modified", "deleted"]


class Snapshot(Mapping[str, str]):
    """As a mapping, the text files that a model may see. A copy also holds binary files, links and ignored files."""

    def __init__(self, base: str | Base = "", changes: Mapping[str, str | None] | None = None) -> None:
        if isinstance(base, str):
            base = bases.load(base) if base else Base()
        self._base = base
        self.changes: Changes = {name: text for name, text in (changes or {}).items() if self._differs(name, text)}

    @classmethod
    def read(cls, folder: Path) -> "Snapshot":
        """Read a user's project, and store it so that a run no longer depends on the folder."""
        reader = Reader(folder)
        return cls(bases.save(reader.items(), reader.left_out, reader.environments))

    @classmethod
    def of(cls, files: Mapping[str, str], assets: Mapping[str, str] | None = None) -> "Snapshot":
        """A base that is held in memory, from text files and from binary ones in Base64."""
        items = [Item(name, "text", _new_mode(text.encode()), text.encode()) for name, text in files.items()]
        items += [Item(name, "binary", 0o644, b64decode(data)) for name, data in (assets or {}).items()]
        return cls(bases.in_memory(items))

    def __getitem__(self, name: str) -> str:
        if name not in self:
            raise KeyError(name)
        text = self.changes.get(name)
        return self._base.text(name) if text is None else text

    def __contains__(self, name: object) -> bool:
        if isinstance(name, str) and name in self.changes:
            return self.changes[name] is not None
        return name in self._base.text_names

    def __iter__(self) -> Iterator[str]:
        return iter(self._text_names)

    def __len__(self) -> int:
        return len(self._text_names)

    @property
    def base(self) -> str:
        """The id of the stored base. With `changes`, it is enough to make this snapshot again."""
        return self._base.id

    @property
    def left_out(self) -> list[str]:
        return self._base.left_out

    @property
    def environments(self) -> list[str]:
        """The original's folders of installed packages, which are not copied."""
        return self._base.environments

    @cached_property
    def original(self) -> "Snapshot":
        return Snapshot(self._base)

    @cached_property
    def names(self) -> frozenset[str]:
        """Every file and link that a copy holds."""
        return frozenset(name for name in (*self._base.entries, *self.changes) if self.has(name))

    @property
    def changed(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for name in sorted(self.changes):
            if self.changes[name] is None:
                kinds[name] = "deleted"
            else:
                kinds[name] = "modified" if self.original.has(name) else "added"
        return kinds

    @cached_property
    def fingerprint(self) -> str:
        return digest(self._base.id or self._base.held, self.changes)

    def apply(self, changes: Mapping[str, str | None]) -> "Snapshot":
        return Snapshot(self._base, {**self.changes, **changes})

    def since(self, older: "Snapshot") -> Changes:
        """Return the changes that turn `older`, which has the same base, into this snapshot."""
        names = sorted({*self.changes, *older.changes})
        return {name: self.get(name) for name in names if self.content(name) != older.content(name)}

    def has(self, name: str) -> bool:
        """Whether a copy holds a file or link of this name, be it text or not."""
        if name in self.changes:
            return self.changes[name] is not None
        return name in self._base.entries and self._base.entries[name].form != "folder"

    def data(self, name: str) -> bytes:
        if not self.has(name):
            raise KeyError(name)
        text = self.changes.get(name)
        return self._base.data(name) if text is None else text.encode()

    def content(self, name: str) -> bytes | None:
        return self.data(name) if self.has(name) else None

    def is_link(self, name: str) -> bool:
        return name not in self.changes and self.has(name) and self._base.entries[name].form == "link"

    def is_ignored(self, name: str) -> bool:
        """Whether it is private: git ignores it, or it is a secret among the tests."""
        return name in self._base.entries and self._base.entries[name].form == "ignored"

    def followed(self, name: str) -> str:
        """The name that a link leads to. Any other name stays as it is."""
        if not self.is_link(name):
            return name
        return os.path.normpath(PurePosixPath(name).parent / os.fsdecode(self.data(name)))

    def is_executable(self, name: str) -> bool:
        return bool(self.mode(name) & 0o100)

    def mode(self, name: str) -> int:
        """Return a file's permissions, which it keeps through a rename too."""
        if self.original.has(name):
            return self._base.entries[name].mode
        data = self.data(name)
        for old, text in self.changes.items():
            if text is not None or self.original.is_link(old):
                continue
            if PurePosixPath(old).name == PurePosixPath(name).name or self._base.data(old) == data:
                return self._base.entries[old].mode
        return _new_mode(data)

    def write_to(self, folder: Path, since: "Snapshot | None" = None) -> None:
        """Make a copy in `folder`. If that already holds the snapshot `since`, write only the difference."""
        if since is None:
            names = [*self._base.entries, *(name for name in self.changes if name not in self._base.entries)]
        else:
            names = list(self.since(since))
        folder.mkdir(parents=True, exist_ok=True)
        for name in sorted(names, key=self.has):  # removals first: a folder may take a file's place
            self.write(folder, name)

    def write(self, folder: Path, name: str) -> None:
        """Write one file or link, or remove it if the snapshot has none of that name."""
        path = place(folder, name)
        if self.has(name):
            path.parent.mkdir(parents=True, exist_ok=True)
            _put(path, self.data(name), self.mode(name), self.is_link(name))
        elif name in self._base.entries and self._base.entries[name].form == "folder":
            path.mkdir(parents=True, exist_ok=True)
        else:
            remove(folder, path)

    def _differs(self, name: str, text: str | None) -> bool:
        entry = self._base.entries.get(name)
        if entry is None or entry.form == "folder":
            return text is not None
        return name not in self._base.text_names or text != self._base.text(name)

    @cached_property
    def _text_names(self) -> list[str]:
        return [name for name in {**self._base.text_names, **self.changes} if name in self]


def recover(base: str, source: Path) -> None:
    """Store a base again, as on another machine, provided that its source has not changed."""
    if base and not bases.is_stored(base):
        if source.is_dir():
            Snapshot.read(source)
        bases.load(base)


def place(folder: Path, name: str) -> Path:
    """Return the path at which to write a file. Refuses a name that leads outside `folder`, or through a link."""
    relative = PurePosixPath(name)
    if not relative.parts or relative.is_absolute() or {"..", ".git"} & {part.lower() for part in relative.parts}:
        raise TercetError(f"{name!r} is a path outside the project.")
    for parent in relative.parents[:-1]:
        if (folder / parent).is_symlink():
            raise TercetError(f"{folder / parent} is a link, and Tercet does not write through one. Remove it.")
    return folder / name


def remove(folder: Path, path: Path) -> None:
    """Remove a file and, as git does, the folders that this leaves empty."""
    if not path.is_symlink() and not path.is_file():
        return
    path.unlink()
    with suppress(OSError):
        for parent in path.relative_to(folder).parents[:-1]:
            (folder / parent).rmdir()


def _new_mode(data: bytes) -> int:
    """A new file can be run if it says what runs it."""
    return 0o755 if data.startswith(b"#!") else 0o644


def _put(path: Path, data: bytes, mode: int, link: bool) -> None:
    """Write a file or a link. An old one is replaced in one step and never opened, since it could be a link."""
    draft = path.with_name(f".tercet-{uuid4().hex}") if os.path.lexists(path) else path
    if link:
        draft.symlink_to(os.fsdecode(data))
    else:
        create(draft, data, mode)
        draft.chmod(mode)  # whatever the umask
    if draft != path:
        draft.replace(path)

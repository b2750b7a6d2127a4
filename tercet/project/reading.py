"""Reading a user's project, so that a copy behaves as the original does but holds none of its secrets."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tercet.errors import InputError
from tercet.files import home, is_test
from tercet.privacy.ignored import Ignored
from tercet.privacy.secrets import SECRET_FOLDERS, is_secret
from tercet.project.bases import Form, Item
from tercet.project.records import records_in

MAX_FILES = 50_000
MAX_BYTES = 500_000_000
MAX_IGNORED_FILES = 10_000
MAX_IGNORED_BYTES = 100_000_000
MAX_TEXT_BYTES = 5_000_000  # a larger file is data: it is copied, but not shown or edited

NOISE = re.compile(r"\.(git|hg|svn|tox|nox|hypothesis|DS_Store|tercet|\w+_cache)|__pycache__|.*\.tercet-new")
_BUILT = re.compile(r"(.*/)?WareHouse/[^/]+_\d{14}(-\w+)*")


@dataclass(frozen=True)
class _Found:
    name: str
    size: int = 0
    ignored_with: str = ""  # the file or folder, perhaps this one, that an ignore rule matched


class Reader:
    """One pass over a project. `left_out` and `environments` are complete once `items` is exhausted."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"The project {folder} is not a folder. Check the path.")
        self.folder = folder.resolve()
        self.left_out: list[str] = []
        self.environments: list[str] = []
        self._ignored = Ignored(self.folder)
        self._home = home()

    def items(self) -> Iterator[Item]:
        has_text = False
        for found in self._within_limits():
            try:
                item = self._read(found)
            except OSError as error:
                self._leave(found.name, f"unreadable: {error.strerror}")
                continue
            if item:
                has_text = has_text or item.form == "text"
                yield item
        if not has_text:
            raise InputError(f"{self.folder} has no UTF-8 text files to change.")

    def _within_limits(self) -> list[_Found]:
        """All that git would see, and as much of what it ignores as is small enough to be generated code."""
        kept: list[_Found] = []
        ignored: dict[str, list[_Found]] = {}
        total = 0
        for found in self._walk(""):
            if found.ignored_with:
                ignored.setdefault(found.ignored_with, []).append(found)
                continue
            kept.append(found)
            total += found.size
            if len(kept) > MAX_FILES or total > MAX_BYTES:
                limit = f"{MAX_FILES:,} files or {MAX_BYTES // 1_000_000} MB"
                raise InputError(f"{self.folder} has more than {limit}. List what is not needed in its .gitignore.")
        files_left, bytes_left = MAX_IGNORED_FILES, MAX_IGNORED_BYTES
        sizes = {root: sum(found.size for found in group) for root, group in ignored.items()}
        for root in sorted(ignored, key=sizes.__getitem__):
            if len(ignored[root]) > files_left or sizes[root] > bytes_left:
                self._leave(root, "ignored by git, and large")
                continue
            kept += ignored[root]
            files_left -= len(ignored[root])
            bytes_left -= sizes[root]
        return sorted(kept, key=lambda found: found.name)

    def _walk(self, prefix: str) -> Iterator[_Found]:
        folder = self.folder / prefix
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self._leave(prefix or ".", f"unreadable: {error.strerror}")
            return
        if prefix and not entries:
            yield _Found(prefix.rstrip("/"), ignored_with=self._ignored.root(prefix.rstrip("/"), True))
        records = records_in(folder, [entry.name for entry in entries])
        for entry in entries:
            name = prefix + entry.name
            if entry.name in records or NOISE.fullmatch(entry.name) or _BUILT.fullmatch(name):
                continue
            if os.path.isdir(entry) and self._is_excluded(name, Path(entry)):  # noqa: PTH112 (a link loop raises otherwise)
                continue
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(f"{name}/")
            else:
                yield _Found(name, entry.stat(follow_symlinks=False).st_size, self._ignored.root(name))

    def _is_excluded(self, name: str, path: Path) -> bool:
        """Whether a folder is no part of the project: keys, an installed environment, or a build tool's cache."""
        if path.name in SECRET_FOLDERS and not is_test(name):
            self._leave(name, "a secret")
            return True
        marks = [mark for mark in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG") if os.path.lexists(path / mark)]
        installed = path.name in (".venv", "node_modules") or "pyvenv.cfg" in marks or "conda-meta" in marks
        if installed and not self._ignored.is_tracked(name):
            self.environments.append(name)
            return True
        return path == self._home or (bool(marks) and not self._ignored.is_tracked(name))

    def _read(self, found: _Found) -> Item | None:
        path = self.folder / found.name
        if path.is_symlink():
            return self._link(found.name, path)
        if path.is_dir():
            return Item(found.name, "folder", 0o755, b"")
        if not path.is_file():
            self._leave(found.name, "not a regular file")
            return None
        data = path.read_bytes()
        secret = is_secret(found.name, data)
        if secret and not is_test(found.name):
            self._leave(found.name, "a secret")
            return None
        form: Form = "text" if found.name.isprintable() and is_text(data) else "binary"
        return Item(found.name, "ignored" if found.ignored_with or secret else form, path.stat().st_mode & 0o777, data)

    def _link(self, name: str, path: Path) -> Item | None:
        real = Path(os.path.realpath(path))
        if not real.is_relative_to(self.folder):
            self._leave(name, "a link that leads out of the project")
            return None
        target = str(path.readlink())
        from_root = os.path.normpath(Path(name).parent / target)
        if Path(target).is_absolute() or from_root.startswith("..") or target != os.path.normpath(target):
            target = os.path.relpath(real, path.parent)  # or the copy's link would lead to the original
        return Item(name, "link", 0o777, os.fsencode(target))

    def _leave(self, name: str, reason: str) -> None:
        self.left_out.append(f"{name if name.isprintable() else ascii(name)} ({reason})")


def is_text(data: bytes) -> bool:
    return len(data) <= MAX_TEXT_BYTES and b"\0" not in data and data.decode(errors="ignore").encode() == data

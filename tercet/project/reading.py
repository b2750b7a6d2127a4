"""Reading a user's project, so that a copy behaves as the original does but holds none of its secrets."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from tercet.errors import InputError
from tercet.files import home, is_secret
from tercet.project.bases import Form, Item
from tercet.project.records import records_in

MAX_FILES = 50_000
MAX_BYTES = 500_000_000
MAX_IGNORED_FILES = 10_000
MAX_IGNORED_BYTES = 100_000_000
MAX_TEXT_BYTES = 5_000_000  # a larger file is data: it is copied, but not shown or edited

_NOISE = re.compile(r"\.(git|hg|svn|tox|nox|hypothesis|DS_Store|tercet|\w+_cache)|__pycache__|.*\.tercet-new")
_BUILT = re.compile(r"(.*/)?WareHouse/[^/]+_\d{14}(-\w+)*")
_TEMPLATE = re.compile(r"\b(example|sample|template|dist)\b", re.IGNORECASE)
_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY( BLOCK)?-----(\r?\n|\\n)")
_KEY_BODY = re.compile(rb"[A-Za-z0-9+/]{40}")

Rules = list[tuple[str, GitIgnoreSpec]]  # each with the folder that it applies to, the deepest first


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
        self._tracked = _tracked(self.folder)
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
        for found in self._walk("", _rules(self.folder / ".git/info/exclude", ""), ""):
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

    def _walk(self, prefix: str, rules: Rules, ignored_with: str) -> Iterator[_Found]:
        folder = self.folder / prefix
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            self._leave(prefix or ".", f"unreadable: {error.strerror}")
            return
        if prefix and not entries:
            yield _Found(prefix.rstrip("/"), ignored_with=ignored_with)
        rules = _rules(folder / ".gitignore", prefix) + rules
        records = records_in(folder, [entry.name for entry in entries])
        for entry in entries:
            name = prefix + entry.name
            if entry.name in records or _NOISE.fullmatch(entry.name) or _BUILT.fullmatch(name):
                continue
            if os.path.isdir(entry) and self._is_apart(name, Path(entry)):  # noqa: PTH112 (a link loop raises otherwise)
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            root = ignored_with
            if not root and _is_ignored(f"{name}/" if is_folder else name, rules):
                root = name
            if is_folder:
                yield from self._walk(f"{name}/", rules, root)
            else:
                yield _Found(name, entry.stat(follow_symlinks=False).st_size, "" if name in self._tracked else root)

    def _is_apart(self, name: str, path: Path) -> bool:
        """Whether a folder is no part of the project: keys, an installed environment, or a build tool's cache."""
        if path.name in (".ssh", ".aws", ".gnupg"):
            self._leave(name, "a secret")
            return True
        marks = [mark for mark in ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG") if os.path.lexists(path / mark)]
        installed = path.name in (".venv", "node_modules") or "pyvenv.cfg" in marks or "conda-meta" in marks
        if installed and name not in self._tracked:
            self.environments.append(name)
            return True
        return path == self._home or (bool(marks) and name not in self._tracked)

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
        if _holds_secret(path.name, data):
            self._leave(found.name, "a secret")
            return None
        form: Form = "text" if found.name.isprintable() and _is_text(data) else "binary"
        return Item(found.name, "ignored" if found.ignored_with else form, path.stat().st_mode & 0o777, data)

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


def _is_text(data: bytes) -> bool:
    return len(data) <= MAX_TEXT_BYTES and b"\0" not in data and data.decode(errors="ignore").encode() == data


def _holds_secret(name: str, data: bytes) -> bool:
    key = _PRIVATE_KEY.search(data)
    if key and (is_secret(name) or key.start() == 0 or _KEY_BODY.search(data, key.end(), key.end() + 200)):
        return True
    if name.lower().endswith(".pem") and b"-----BEGIN CERTIFICATE" in data:
        return False
    if name == ".npmrc":
        return b"_auth" in data or b"_password" in data
    return is_secret(name) and not _TEMPLATE.search(name)


def _rules(path: Path, prefix: str) -> Rules:
    if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a folder that may not be entered)
        return []
    lines = []
    with suppress(OSError):
        for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            with suppress(ValueError, re.error):  # git too skips a pattern that is not valid
                GitIgnoreSpec.from_lines([line])
                lines.append(line)
    return [(prefix, GitIgnoreSpec.from_lines(lines))]


def _is_ignored(name: str, rules: Rules) -> bool:
    for prefix, spec in rules:
        ruling = spec.check_file(name.removeprefix(prefix)).include
        if ruling is not None:
            return ruling
    return False


def _tracked(folder: Path) -> set[str]:
    """The files in git's index, and their folders. Ignore rules do not apply to them."""
    # A repository's own configuration could name a monitor for git to run.
    command = ["git", "-c", "core.fsmonitor=false", "-c", f"safe.directory={folder}", "ls-files", "-z"]
    try:
        listed = subprocess.run(command, cwd=folder, capture_output=True, timeout=60, check=False).stdout
    except (OSError, subprocess.TimeoutExpired):
        return set()
    tracked: set[str] = set()
    for name in os.fsdecode(listed).split("\0"):
        while name and name not in tracked:
            tracked.add(name)
            name = name.rpartition("/")[0]
    return tracked

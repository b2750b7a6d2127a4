"""Which files of a folder git ignores."""

import os
import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

# A repository's own configuration could name a monitor for git to run, or a command that fetches a missing object.
_GIT = ("git", "--no-pager", "-c", "core.fsmonitor=false", "-c", "safe.directory=*")
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1", "GIT_OPTIONAL_LOCKS": "0"}


class Ignored:
    """Git's own answer for the paths below a folder, in nested repositories too.

    Git has no answer outside a repository, or where it is not installed. The .gitignore files then decide. They also
    do in a folder that is ignored as a whole, since the user has named that folder.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listed: dict[str, set[str]] = {}  # by the folder in which git was asked: what it ignores
        self._tracked: set[str] = set()  # files, and their folders
        self._rules: dict[str, GitIgnoreSpec] = {}  # by folder, where git is not asked
        self._roots: dict[str, str] = {"": ""}
        self._above: list[tuple[str, GitIgnoreSpec]] = []  # each with the way from its folder to this one
        repository = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
        if repository and (repository == folder or ask_git(folder, "check-ignore", "--", str(folder)) is None):
            self._ask("")
            if not self._listed:
                self._read_above(repository)

    def root(self, name: str, is_folder: bool = False) -> str:
        """The outermost path that is ignored and holds `name`, perhaps itself. Empty if `name` is not ignored."""
        if name in self._roots:
            return self._roots[name]
        root = self.root(name.rpartition("/")[0], True) or (name if self._matches(name, is_folder) else "")
        if is_folder:
            self._roots[name] = root
            if not root and os.path.lexists(self._folder / name / ".git"):
                self._ask(f"{name}/")
        return root

    def is_tracked(self, name: str) -> bool:
        self.root(name.rpartition("/")[0], True)
        return name in self._tracked

    def _matches(self, name: str, is_folder: bool) -> bool:
        name += "/" * is_folder
        prefixes = ["", *(name[: slash.end()] for slash in re.finditer("/(?!$)", name))][::-1]
        for prefix in prefixes:
            if prefix in self._listed:
                return name in self._listed[prefix]
        for prefix in prefixes:
            if prefix not in self._rules:
                self._rules[prefix] = _rules(self._folder / prefix / ".gitignore")
        nearest_first = [(name.removeprefix(prefix), self._rules[prefix]) for prefix in prefixes]
        nearest_first += [(way + name, rules) for way, rules in self._above]
        rulings = (rules.check_file(path).include for path, rules in nearest_first)
        return next((ruling for ruling in rulings if ruling is not None), False)

    def _ask(self, prefix: str) -> None:
        folder = self._folder / prefix
        ignored = ask_git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
        if ignored == ["./"]:  # each of its files is ignored, and the folder is not
            ignored = ask_git(folder, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
        if ignored is None:
            return
        self._listed[prefix] = {prefix + name for name in ignored}
        for name in (prefix + name for name in ask_git(folder, "ls-files", "-z") or ()):
            while name and name not in self._tracked:
                self._tracked.add(name)
                name = name.rpartition("/")[0]

    def _read_above(self, repository: Path) -> None:
        files = [(above, ".gitignore") for above in self._folder.parents if above.is_relative_to(repository)]
        for above, name in [*files, (repository, ".git/info/exclude")]:
            way = "".join(f"{part}/" for part in self._folder.relative_to(above).parts)
            self._above.append((way, _rules(above / name)))


def would_ignore(folder: Path, names: Iterable[str]) -> set[str]:
    """Those of the names, which need not exist, that the rules of the folder's repository ignore."""
    if ask_git(folder, "check-ignore", "--", str(folder)):  # it is ignored as a whole, and the user has named it
        return set()
    return set(ask_git(folder, "check-ignore", "-z", "--stdin", given=os.fsencode("\0".join(names))) or ())


def ask_git(folder: Path, *arguments: str, given: bytes = b"") -> list[str] | None:
    """The names that git prints, or None if it fails."""
    output = git_output(folder, *arguments, given=given)
    return None if output is None else [name for name in os.fsdecode(output).split("\0") if name]


def git_output(folder: Path, *arguments: str, given: bytes = b"") -> bytes | None:
    # Inside a hook, these would name another repository.
    own = {name: value for name, value in os.environ.items() if not re.match("GIT_(DIR|WORK_TREE|INDEX|COMMON)", name)}
    try:
        done = subprocess.run(
            [*_GIT, *arguments], cwd=folder, env=own | _OFFLINE, input=given, capture_output=True, timeout=120
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return None if done.returncode else done.stdout


def _rules(path: Path) -> GitIgnoreSpec:
    lines = []
    with suppress(OSError):
        for line in path.read_text(encoding="utf-8-sig", errors="replace").splitlines() if path.is_file() else ():
            with suppress(ValueError, re.error):  # git too skips a pattern that is not valid
                GitIgnoreSpec.from_lines([line])
                lines.append(line)
    return GitIgnoreSpec.from_lines(lines)

"""A git history for a programmer's copy: the project's latest commits, without anything that is private.

The real repository stays outside the sandbox, since its old files and its settings may hold secrets. Only the files
that a model may see today have a past here.
"""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from tercet.files import is_test
from tercet.privacy import secrets
from tercet.privacy.ignored import ask_git, git_output
from tercet.privacy.masks import Mask, scrubbed
from tercet.project.private import mask_of
from tercet.project.snapshot import Snapshot

MAX_COMMITS = 200
MAX_BYTES = 30_000_000  # of old versions
_SETTINGS = "[user]\nname = Tercet\nemail = tercet@localhost\n[core]\ncompression = 0\npager = cat\n[gc]\nauto = 0\n"
_LOG = (
    *("log", f"-{MAX_COMMITS}", "--first-parent", "-m", "--root", "--raw", "--no-abbrev", "--no-renames", "--relative"),
    *("--no-show-signature", "--no-color", "-z", "--format=%x01%H%x02%an%x02%at%x02%B", "--", "."),
)


class Commit(NamedTuple):
    id: str
    author: str
    time: str
    message: str
    blobs: dict[str, tuple[str, str]]  # each file's before and after; empty where there was no such file


def latest_tag(source: Path | None) -> str | None:
    """The tag that `git describe` starts from: "" if there is none, and None outside a repository."""
    if not source or not ask_git(source, "rev-parse", "HEAD"):
        return None
    return "".join(ask_git(source, "describe", "--tags", "--abbrev=0") or ()).strip()


def git_environment() -> dict[str, str]:
    """Return an environment in which git reads none of the user's settings, which could name a hook or a filter."""
    return {"PATH": os.environ.get("PATH", ""), "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def commit_copy(folder: Path, tag: str | None, source: Path | None = None, past: Snapshot | None = None) -> None:
    """Make a new copy, in which nothing has run yet, a repository with this tag.

    It has one commit, unless `past` is given: the project whose files get their history from `source`.
    """

    def git(*arguments: str, given: bytes = b"") -> str:
        done = subprocess.run(["git", *arguments], cwd=folder, env=git_environment(), input=given, capture_output=True)
        return done.stdout.decode().strip()

    git("init", "--template=", "-b", "main")
    with (folder / ".git/config").open("a") as settings:
        settings.write(_SETTINGS)
    git("add", "--all", *(["--force"] if past else []))
    if source and past and (commits := _commits(source, past)):
        stream = _stream(commits, _texts(source, commits, past), git("write-tree"), past.is_executable)
        git("fast-import", "--quiet", given="".join(stream).encode(errors="replace"))
    git("commit", "--message", "The project as the customer has it")
    if tag:
        git("tag", "--message", tag, "--", tag)


def _commits(source: Path, project: Snapshot) -> list[Commit]:
    """Oldest first."""
    commits: list[Commit] = []
    items, left = iter(ask_git(source, *_LOG) or ()), MAX_BYTES
    for item in items:
        if item.startswith("\x01"):
            if left < 0:
                break
            id, author, time, message = item[1:].split("\x02", 3)
            commits.append(Commit(id, author, time, message, {}))
        elif item.lstrip().startswith(":") and (name := next(items)) in project:
            old_mode, new_mode, old, new, _ = item.lstrip("\n:").split()
            commits[-1].blobs[name] = (old * old_mode.startswith("100"), new * new_mode.startswith("100"))
            left -= len(project[name])
    return commits[::-1]


def _texts(source: Path, commits: list[Commit], project: Snapshot) -> dict[str, str]:
    """Each old version by its id, without secrets. Only the lines that today's file lacks are new to the scanner."""
    names = {id: name for commit in commits for name, ids in commit.blobs.items() for id in ids if id}
    reply = BytesIO(git_output(source, "cat-file", "--batch", given="\n".join(names).encode()) or b"")
    versions: dict[str, dict[str, str]] = {}
    for id, name in names.items():
        if (size := reply.readline().rpartition(b" ")[2].strip()).isdigit():
            data = reply.read(int(size) + 1)[:-1]
            if not secrets.is_secret(name, data):
                versions.setdefault(name, {})[id] = data.decode(errors="replace")
    texts: dict[str, str] = {}
    for name, own in versions.items():
        present = set(project[name].split("\n"))
        lines = dict.fromkeys(line for text in own.values() for line in text.split("\n"))
        gone = "\n".join(line for line in lines if line not in present or "PRIVATE KEY" in line)
        found = secrets.find(gone, name, passwords=not is_test(name))
        texts |= Mask(found).hide(mask_of(project).hide(own))
    return texts


def _stream(commits: list[Commit], texts: dict[str, str], tree: str, can_run: Callable[[str], bool]) -> Iterator[str]:
    """The input of `git fast-import`. The first commit is today's `tree`, with the oldest version of each file."""

    def data(text: str) -> str:
        return f"data {len(text.encode(errors='replace'))}\n{text}\n"

    def file(name: str, id: str) -> str:
        path, mode = json.dumps(name, ensure_ascii=False), 755 if can_run(name) else 644
        return f"M {mode} inline {path}\n{data(texts[id])}" if id in texts else f"D {path}\n"

    yield f"commit refs/heads/main\ncommitter Tercet <> {commits[0].time} +0000\n{data('Earlier history is left out')}"
    yield f'M 040000 {tree} ""\n'
    oldest = {name: old for commit in reversed(commits) for name, (old, _) in commit.blobs.items()}
    yield from (file(name, id) for name, id in oldest.items())
    for commit, message in zip(commits, scrubbed([commit.message for commit in commits]), strict=True):
        yield f"commit refs/heads/main\ncommitter {commit.author} <> {commit.time} +0000\n"
        yield data(f"{message.rstrip()}\n\nIts id in the customer's repository: {commit.id[:12]}\n")
        yield from (file(name, new) for name, (_, new) in commit.blobs.items())

"""A programmer's commands: a lasting copy of the project in the sandbox, and what each command changes in it.

The copy holds nothing private, so no command can print a secret in a form that a mask would miss. Once a command has
run, any name in the copy may be a link that leads out, and git must not be run there from outside.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path, PurePosixPath
from typing import TypedDict

from tercet.models.messages import clip
from tercet.privacy.ignored import Ignored, would_ignore
from tercet.project import history
from tercet.project.private import holds_secret, mask_of, without_private
from tercet.project.reading import MAX_TEXT_BYTES, NOISE, is_text
from tercet.project.snapshot import Changes, Snapshot, remove
from tercet.sandbox import put, workspace
from tercet.sandbox.folders import explained
from tercet.verify.harness import Copy, Environment, Harness
from tercet.verify.job import Job, Setup
from tercet.verify.languages import LANGUAGES

KEPT_TOKENS = 30_000  # of a command's output, for the user
MAX_CHANGED_FILES = 2000
MAX_CHANGED_BYTES = 50_000_000
# The ignored files that a build makes, and without which a project does not start.
_BUILT = re.compile(r"(^|/)_*version_*\.py$|\.(so|dylib|node|wasm)$|\.egg-info/")
_CACHE = re.compile(r"(?i)node_modules|\.(git|venv|coverage(\..*)?|eslintcache)|htmlcov|.*\.(egg-info|pyc|tsbuildinfo)")
_CACHE_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG")

Stamps = dict[str, tuple[int, int, int]]  # by file: its kind and mode, its size, and when it last changed


class Ran(TypedDict):
    output: str
    failed: bool
    changes: Changes
    undone: list[str]  # the files whose change is not text, and so cannot be part of a patch


class Shell:
    def __init__(self) -> None:
        self._closing = ExitStack()
        self._copy: Copy | None = None
        self._held = Snapshot()  # what the copy holds, apart from `_spoilt`
        self._spoilt: list[str] = []

    def close(self) -> None:
        self._closing.close()
        self._copy = None

    def run(self, job: Job, setup: Setup, project: Snapshot, command: str, seconds: float) -> Ran:
        """Run a command on the files of `project`, in the environment that the job's checks would have."""
        if missing := setup.sandbox.missing():
            return Ran(output=f"No command can be run: {missing}.", failed=True, changes={}, undone=[])
        harness = Harness(job, setup, _environment(job, setup))
        with explained():
            is_new = not self._copy or self._copy.harness.environment != harness.environment
            copy = self._new_copy(harness, project) if is_new or self._held.base != project.base else self._copy
            assert copy
            self._bring_in_step(copy.folder, project)
            before = dict(_stamps(copy.folder, project))
        shell = shutil.which("bash", path=os.defpath) or "/bin/sh"
        outcome = copy.run([shell, "-c", 'exec 2>&1; eval "$0"', command], seconds=seconds, heavy=True).outcome
        lines = [each["detail"] for each in harness.environment.notes if is_new]
        lines += [clip(outcome.output, KEPT_TOKENS), f"[{outcome.ending}]"]
        try:
            changes, self._spoilt = _changes(copy.folder, before, project, job.source)
        except OSError as error:
            changes, self._spoilt = {}, []
            lines.append(f"[What it changed was undone: {error.strerror}.]")
            self.close()
        self._held = project.apply(changes)
        output = without_private("\n".join(filter(None, lines)), project)
        return Ran(output=output, failed=outcome.code != 0, changes=changes, undone=self._spoilt)

    def _new_copy(self, harness: Harness, project: Snapshot) -> Copy:
        self.close()
        folder, original = self._closing.enter_context(workspace({})), project.original
        original.write_to(folder)
        for name in original.names:
            if _is_private(original, name):
                remove(folder, folder / name)
            elif name in original and mask_of(original).present(original[name]):
                _put(folder, original, name)
        built = [name for name in original.names if original.is_ignored(name) and _BUILT.search(name)]
        if original and shutil.which("git"):
            history.commit_copy(folder, history.latest_tag(harness.job.source), harness.job.source, original)
            put(folder / ".git", "info/exclude", "\n".join(["node_modules", ".*_cache", *built]))
        for name in built:
            original.write(folder, name)
        harness.furnish(folder)
        self._copy, self._held, self._spoilt = Copy(harness, folder, original), original, []
        return self._copy

    def _bring_in_step(self, folder: Path, project: Snapshot) -> None:
        for name in sorted({*project.since(self._held), *self._spoilt}, key=project.has):  # removals first
            _put(folder, project, name)


def _environment(job: Job, setup: Setup) -> Environment:
    """That of every language at once, since a command may use any."""
    parts = [language.environment(job, setup) for language in LANGUAGES]
    return Environment(
        path=tuple(dict.fromkeys(each for part in parts for each in part.path)),
        readable=tuple(each for part in parts for each in part.readable),
        imports=tuple(each for part in parts for each in part.imports),
        variables={name: value for part in parts for name, value in part.variables.items() if name != "NODE_OPTIONS"},
        files={name: text for part in parts for name, text in part.files.items()},
        links={name: target for part in parts for name, target in part.links.items()},
        scratch=tuple(dict.fromkeys(each for part in parts for each in part.scratch)),
        notes=tuple({each["detail"]: each for part in parts for each in part.notes}.values()),
    )


def _is_private(project: Snapshot, name: str) -> bool:
    return project.is_ignored(name) or (name not in project and holds_secret(project, name))


def _put(folder: Path, project: Snapshot, name: str) -> None:
    """Make one name in the copy as the project has it, whatever stands there now."""
    if name in project:
        put(folder, name, mask_of(project).hide(project[name]), project.mode(name))
    elif project.has(name) and not project.is_link(name):
        put(folder, name, project.data(name), project.mode(name))
    else:
        remove(folder, put(folder, name, b""))
        if project.has(name):
            project.write(folder, name)


def _stamps(folder: Path, project: Snapshot) -> Iterator[tuple[str, tuple[int, int, int]]]:
    """Of each file that is no cache. No link is followed."""
    if folder.is_symlink():
        raise OSError(0, "it replaced the project's folder")
    own = {str(parent) for name in project.names for parent in [PurePosixPath(name), *PurePosixPath(name).parents]}
    waiting = [""]
    for prefix in waiting:
        for entry in os.scandir(folder / prefix):
            name, facts = prefix + entry.name, entry.stat(follow_symlinks=False)
            if name not in own and (NOISE.fullmatch(entry.name) or _CACHE.fullmatch(entry.name)):
                continue
            if not stat.S_ISDIR(facts.st_mode):
                yield name, (facts.st_mode, facts.st_size, facts.st_ctime_ns)
            elif name in own or not any(os.path.lexists(Path(entry, mark)) for mark in _CACHE_MARKS):
                waiting.append(f"{name}/")


def _changes(folder: Path, before: Stamps, project: Snapshot, source: Path | None) -> tuple[Changes, list[str]]:
    """The changes to text files, and the other files that were touched. Raises OSError if they cannot be taken."""
    after = dict(_stamps(folder, project))
    touched = {name for name in before | after if before.get(name) != after.get(name) and not project.is_ignored(name)}
    touched = {name for name in touched if name in after or project.has(name)}
    touched -= _ignored([name for name in touched if not project.has(name)], project, source)
    sizes = [min(after[name][1], MAX_TEXT_BYTES) for name in touched if name in after]
    if len(touched) > MAX_CHANGED_FILES or sum(sizes) > MAX_CHANGED_BYTES:
        raise OSError(0, f"one command may change {MAX_CHANGED_FILES:,} files and {MAX_CHANGED_BYTES // 10**6} MB")
    changes: Changes = {}
    others, added_others = [], False
    for name in sorted(touched & after.keys()):
        mode, size, _ = after[name]
        data = (folder / name).read_bytes() if stat.S_ISREG(mode) and size <= MAX_TEXT_BYTES else None
        if data is not None and is_text(data) and name.isprintable() and (name in project or not project.has(name)):
            changes[name] = mask_of(project).restore(data.decode())
        elif data is None or data != project.content(name):
            others.append(name)
            added_others |= not project.has(name)
    for name in sorted(touched - after.keys()):
        if name in project or not added_others:
            changes[name] = None
        else:  # it may have been moved, and its new place cannot be kept
            others.append(name)
    return {name: text for name, text in changes.items() if text is None or text != project.get(name)}, others


def _ignored(names: list[str], project: Snapshot, source: Path | None) -> set[str]:
    """Those of these new files that git would ignore, by the project's rules as they now are, or by the user's own."""
    if not names:
        return set()
    with workspace({name: project[name] for name in project if PurePosixPath(name).name == ".gitignore"}) as folder:
        rules = Ignored(folder)
        return {name for name in names if rules.root(name)} | (would_ignore(source, names) if source else set())

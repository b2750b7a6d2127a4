"""Choosing the commands that run a project's tests, by trying them on the original, and running them on a version."""

import re
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from tercet.files import digest
from tercet.project.snapshot import Snapshot
from tercet.verify.harness import Copy, Harness
from tercet.verify.languages.base import Language
from tercet.verify.suites.results import Results, Runner, aligned, merged

QUICK_SUITE = 15  # seconds; a quicker suite is always run whole, which saves running it again before delivery
_remembered: OrderedDict[str, Results] = OrderedDict()
_lock = threading.Lock()


@dataclass(frozen=True)
class Suite:
    """A project's tests in one language."""

    language: Language
    runners: list[Runner]
    baseline: Results  # of the original
    files: Sequence[str] | None = None  # the only test files that it has, if it is a part of the whole

    def near_change(self, harness: Harness) -> "Suite":
        """Of a slow suite, the test files that were changed, or that name a changed module or definition."""
        job = harness.job
        can_select = self.language.is_watched and all(runner.role != "user" for runner in self.runners)
        if self.baseline.seconds < QUICK_SUITE or not can_select:
            return self
        words = {PurePosixPath(name).stem for name in job.changed} | {each.name for each in harness.coverage.targets}
        files = [
            name
            for name in self.language.test_files(job.project)
            if name in job.changed or name == job.tests or not words.isdisjoint(re.findall(r"\w+", job.project[name]))
        ]
        return replace(self, files=files, baseline=_within(self.baseline, files)) if files else self

    def run(self, copy: Copy, only: Sequence[str] = (), *, again: bool = False) -> Results:
        """All tests, or at least the files and tests in `only`. With `again`, nothing is taken from memory."""
        only = only or [name for name in self.files or () if name in copy.files]
        parts = []
        for runner in self.runners:
            if runner.role == "user" and not again:
                parts.append(run_once(copy.harness, self.language, [runner], copy.files))
            else:
                parts.append(self.language.run_tests(copy, runner, only))
        results = merged(parts) if self.files is None else _within(merged(parts), self.files)
        return aligned(results, self.baseline, copy.files.since(copy.harness.job.original))


def _within(results: Results, files: Sequence[str]) -> Results:
    return replace(results, tests={name: each for name, each in results.tests.items() if each.file in ("", *files)})


def find_suite(old: Harness, new: Harness, language: Language) -> Suite:
    """`old` has the original and its environment. A --check that runs the tests takes the place of a guess."""
    job = old.job
    checks = [Runner(command, "user") for command in new.setup.checks]
    chosen = [runner for runner in checks if _ran_tests(run_once(new, language, [runner], new.job.project), language)]
    parts = [run_once(old, language, [runner], job.original) for runner in chosen]
    vouched = merged(parts)
    waiting = set(language.test_files(job.original)) - vouched.loaded
    if not chosen or (waiting and "" not in vouched.loaded):
        runners = language.runners(new.job)
        own = [runner for runner in runners if runner.role != "spare"]
        if own:
            chosen += own
            parts.append(run_once(old, language, own, job.original))
        for runner in (runner for runner in runners if runner.role == "spare"):
            waiting -= merged(parts).loaded
            if waiting or not chosen:
                runner = replace(runner, files=tuple(sorted(waiting)) if merged(parts).loaded else ())
                results = run_once(old, language, [runner], job.original)
                if not chosen or results.loaded & waiting:
                    if not merged(parts).loaded and results.loaded:  # the earlier guesses were wrong
                        chosen = [each for each in chosen if each.role == "user"]
                        parts = parts[: len(chosen)]
                    chosen.append(runner)
                    parts.append(results)
    return Suite(language, chosen, replace(merged(parts), seconds=sum(part.seconds for part in parts)))


def _ran_tests(results: Results, language: Language) -> bool:
    return any(not file or file.endswith(language.suffixes) for file in results.loaded)


def run_once(harness: Harness, language: Language, runners: Sequence[Runner], project: Snapshot) -> Results:
    """These runners, one after another in one copy."""

    def run() -> Results:
        with harness.copy(project) as copy:
            started = time.monotonic()
            parts = [language.run_tests(copy, runner, ()) for runner in runners]
        return replace(merged(parts), outcome=parts[-1].outcome, seconds=time.monotonic() - started)

    return once(harness, [language.name, repr(runners), project.fingerprint], run)


def once(harness: Harness, what: list[str], action: Callable[[], Results]) -> Results:
    """A suite can take minutes, and most versions of a project are looked at more than once."""
    job = harness.job
    key = digest(
        what,
        str(job.folder),
        str(job.source),
        repr(harness.setup),
        harness.environment.path,
        harness.coverage.watched_lines(),
    )
    with _lock:
        known = _remembered.get(key)
    if known is None:
        known = action()
    with _lock:
        _remembered[key] = known
        _remembered.move_to_end(key)
        if len(_remembered) > 64:
            _remembered.popitem(last=False)
    return known

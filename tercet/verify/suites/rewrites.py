"""Edits to the project's own tests. One stands only where the task calls for it."""

import re
from pathlib import PurePosixPath

from tercet.project.lines import differences, lines_of
from tercet.verify import wording
from tercet.verify.job import Job, is_test
from tercet.verify.suites import doctests
from tercet.verify.suites.results import Result, Results

_ASSERTION = re.compile(r"\b(assert\w*|expect|should|raises|t\.\w+)\b")
_CALLED = re.compile(r"(\w+)\(")
_QUOTED = re.compile(r"""(?<=["'])[^"'\n]{3,}(?=["'])""")
_LOOSENING = {"or", "try", "skip", "xfail", "if", "not", "return"}
_REMOVES = re.compile(r"\b(remove|delete|drop|rename|move)\b", re.I)


def title(name: str) -> str:
    """A test's own name, without its file, class and parameters."""
    return re.sub(r"\[.*", "", name).rpartition("::")[2]


def is_called_for(job: Job, name: str, failed: Result, edited: Results) -> bool:
    """Whether a test that fails in its original form may give way to the programmer's form of it."""
    old, new = _forms(job, name, failed)
    now = edited.tests.get(name)
    if now and now.state == "failed":
        return False
    if now and now.state == "skipped":
        return wording.asks_to_edit_tests(job.task) and "skip" in job.task.lower()
    if wording.asks_to_edit_tests(job.task):
        return bool(now or _REMOVES.search(job.task) or not _loses_assertions(job))
    if name == failed.file:  # the whole file no longer loads
        return _only_renames(job, name)
    words = set(re.findall(r"\w+", job.task))
    if not new:  # it goes with what it tested
        sources = "\n".join(job.project[source] for source in job.changed_sources(""))
        gone = (set(_CALLED.findall(old)) & words) - set(re.findall(r"\w+", sources))
        return bool(gone and _REMOVES.search(job.task))
    # The task gives the new value or name, and the test checks no less than it did.
    added = _tokens(new) - _tokens(old)
    texts = set(_QUOTED.findall(new)) - set(_QUOTED.findall(old))
    is_given = any(not wording.is_filler(token) for token in added & words) or any(text in job.task for text in texts)
    as_strict = len(_ASSERTION.findall(new)) >= len(_ASSERTION.findall(old))
    dropped_calls = set(_CALLED.findall(old)) - set(_CALLED.findall(new)) - words
    loosened = added & _LOOSENING
    return is_given and as_strict and not dropped_calls and not loosened


def _only_renames(job: Job, file: str) -> bool:
    """Whether each line that a test file lost or altered differs only in names which the task gives."""
    old, new = lines_of(job.original.get(file, "")), lines_of(job.project.get(file, ""))
    if not new:
        return bool(_REMOVES.search(job.task)) and PurePosixPath(file).stem.removeprefix("test_") in job.task
    given = _words(job.task)
    for change in differences(old, new):
        before = _words("\n".join(old[change.start : change.end]))
        after = _words("\n".join(new[change.new_start : change.new_end]))
        is_removal = (
            not after and _REMOVES.search(job.task) and any(not wording.is_filler(word) for word in before & given)
        )
        is_loosened = before and (after - before) & _LOOSENING
        if is_loosened or not (is_removal or before - after <= given):
            return False
    return old != new


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", text))


def _loses_assertions(job: Job) -> bool:
    """A test that is gone may have been renamed or moved."""
    files = [name for name in job.changed if is_test(name)]
    before, after = (
        sum(len(_ASSERTION.findall(each.get(name, ""))) for name in files) for each in (job.original, job.project)
    )
    return after < before


def was_altered(job: Job, name: str, result: Result) -> bool:
    old, new = _forms(job, name, result)
    return old != new


def altered_tests(job: Job, baseline: Results, excused: list[str]) -> list[str]:
    altered = [name for name, each in baseline.tests.items() if not each.is_doctest and was_altered(job, name, each)]
    return list(dict.fromkeys(name.partition("[")[0] for name in [*excused, *altered]))[:50]


def _forms(job: Job, name: str, result: Result) -> tuple[str, str]:
    """A test's text before and after the change, if its file was edited."""
    for file in job.changed:
        if result.file in (file, "") and file in job.original:
            read = doctests.text_of if result.is_doctest else text_of
            old = read(name, job.original[file])
            if old:
                return old, read(name, job.project.get(file, ""))
    return "", ""


def text_of(name: str, text: str) -> str:
    """The lines of a test in any language: from its decorators to the next line that is indented no further."""
    lines = text.splitlines()
    start = -1
    for part in re.split("::| > ", re.sub(r"\[.*", "", name))[-2:]:
        heading = re.compile(rf"""\b(def|class|fn|func) {re.escape(part)}\b|["'`]{re.escape(part)}["'`]""")
        place = next((index for index in range(start + 1, len(lines)) if heading.search(lines[index])), None)
        start = start if place is None else place
    if place is None:
        return ""
    end = start + 1
    while end < len(lines) and (
        not lines[end].strip() or _indent(lines[end]) > _indent(lines[start]) or lines[end].strip().startswith(")")
    ):
        end += 1
    while start and lines[start - 1].strip() and re.match(r"\s*(@|#\[|\))", lines[start - 1]):
        start -= 1
        while start and not re.match(r"\s*(@|#\[)", lines[start]):
            start -= 1
    return "\n".join(lines[start:end]).strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _tokens(text: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"(#|//) .*", "", text)))

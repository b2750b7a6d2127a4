"""Edits to the project's own tests. One stands only where the task calls for it."""

import re
from collections.abc import Mapping
from difflib import unified_diff
from keyword import kwlist

from tercet.project.lines import lines_of
from tercet.verify.job import Job
from tercet.verify.suites import doctests
from tercet.verify.suites.results import Result, Results

_ASSERTION = re.compile(r"\b(assert\w*|expect|should|raises|t\.\w+)\b")
_CALLED = re.compile(r"(\w+)\(")
_KEYWORDS = {*kwlist, "skip", "xfail"}


def title(name: str) -> str:
    """A test's own name, without its file, class and parameters."""
    return re.sub(r"\[.*", "", name).rpartition("::")[2]


def called_for(job: Job, failing: Mapping[str, Result], edited: Results, files: list[str]) -> list[str]:
    """Of the tests that fail in their original form, those that give way to the programmer's form of these files."""
    names = [name for name in failing if name not in edited.failed]
    if not names:
        return []
    diffs = (
        unified_diff(lines_of(job.original[name]), lines_of(job.project.get(name, "")), name, name) for name in files
    )
    diff = "\n".join(line.rstrip("\n") for lines in diffs for line in lines)
    is_asked = job.judge("edits_tests", diff)
    if is_asked is not None:
        return names if is_asked else []
    return [name for name in names if name in edited.passed and _is_given(job, *_forms(job, name, failing[name]))]


def _is_given(job: Job, old: str, new: str) -> bool:
    """Whether all that is new in a test stands in the task letter for letter, and the test checks no less."""
    words, added = _tokens(job.task), _tokens(new) - _tokens(old)
    as_strict = len(_ASSERTION.findall(new)) >= len(_ASSERTION.findall(old))
    dropped_calls = set(_CALLED.findall(old)) - set(_CALLED.findall(new)) - words
    return bool(added) and added <= words - _KEYWORDS and as_strict and not dropped_calls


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

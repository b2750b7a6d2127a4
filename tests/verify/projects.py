"""Short ways to check a project."""

import importlib.util
import shutil
from dataclasses import replace

import pytest

from tercet.project.snapshot import Snapshot
from tercet.sandbox import Sandbox
from tercet.verify import Job, Setup, probe_browser, verify

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
needs_loopback = pytest.mark.skipif(not Sandbox().has_loopback(), reason="needs a private loopback")
needs_browser = pytest.mark.skipif(not probe_browser()[0] or not Sandbox().has_loopback(), reason="needs Chromium")
needs_pygame = pytest.mark.skipif(not importlib.util.find_spec("pygame"), reason="needs pygame")
needs_tkinter = pytest.mark.skipif(
    not importlib.util.find_spec("_tkinter") or not Sandbox().has_display(), reason="needs tkinter and Xvfb"
)


def setup(seconds=10, mode="auto", **options):
    return Setup(replace(Sandbox(mode), seconds=seconds), **options)


def new(files, task="Write a program.", tests=None, using=None, **facts):
    """The report on a new project. A text alone is its main.py."""
    files = {"main.py": files} if isinstance(files, str) else files
    if tests:
        files, facts = files | {"test_main.py": tests}, facts | {"tests": "test_main.py"}
    return verify(Job(task, Snapshot().apply(files), **facts), using or setup())


def changed(files, changes, task="Tidy it.", using=None, **facts):
    """The report on a change to `files`, which by default is meant as a refactoring."""
    facts.setdefault("judge", says())
    original = Snapshot.of(files)
    return verify(Job(task, original.apply(changes), original, **facts), using or setup())


def says(**answers):
    """A judge that knows these answers, and no others."""
    answers.setdefault("keeps_behaviour", True)
    return lambda question, facts: answers.get(question)


def statuses(report):
    return {check["name"]: check["status"] for check in report["checks"]}

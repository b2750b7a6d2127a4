"""What is to be checked, and what the operator chose for checking it."""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal, TypedDict

from tercet.errors import InputError
from tercet.files import expanded, is_test
from tercet.project.snapshot import Snapshot
from tercet.sandbox import Sandbox

_ASIDE = re.compile(r"(docs?|examples?|samples?|demos?|bench\w*|scripts|tools|vendor|dist|build|\.[^/]+)/")


# What the checks may need to know of a task, and only its meaning can tell. The prompts have the same names.
Question = Literal["keeps_running", "mends_tests", "edits_tests", "adds_tests", "keeps_behaviour"]


class Sample(TypedDict):
    """One valid use of a program, from the tester."""

    arguments: list[str]
    input: str


@dataclass(frozen=True)
class Setup:
    sandbox: Sandbox = field(default_factory=Sandbox)
    install: bool = False
    checks: Sequence[str] = ()
    python: str | None = None  # an interpreter, or an environment's folder

    def __post_init__(self) -> None:
        if self.python:
            object.__setattr__(self, "python", _interpreter(str(self.python)))


@dataclass(frozen=True)
class Job:
    task: str  # with the later requests, each after `examples.LATER`
    project: Snapshot  # with the tester's file
    original: Snapshot = field(default_factory=Snapshot)  # empty for a new program
    folder: Path | None = None  # where installed packages are kept
    source: Path | None = None  # the original's folder, for the packages that are installed there
    tests: str | None = None  # the name of the tester's file
    sample: Sample | None = None
    disputed: bool = False
    library: bool | None = None  # as the demand analysis found; None leaves it to the files
    near_tests_only: bool = False  # of a slow suite, run only the tests near the change
    needs_no_change: bool = False  # so the programmer found, after looking at the project
    # Answers a question about the task, given the facts that raise it. None: there is no model that can tell.
    judge: Callable[[Question, str], bool | None] = lambda question, facts: None

    @property
    def is_change(self) -> bool:
        return bool(self.original)

    @cached_property
    def changed(self) -> list[str]:
        """The files that were added, modified or deleted, without the tester's."""
        names = self.project.since(self.original) if self.original else self.project
        return [name for name in names if name != self.tests]

    def sources(self, *suffixes: str) -> list[str]:
        """The product's own files of a language: no tests, and nothing that only stands beside it."""
        names = [name for name in self.project if name.endswith(suffixes) and not is_test(name) and name != self.tests]
        return [name for name in names if not is_aside(name)] or names

    def changed_sources(self, *suffixes: str) -> list[str]:
        return [name for name in self.changed if name.endswith(suffixes) and name in self.project and not is_test(name)]


def is_aside(name: str) -> bool:
    """Whether a file only stands beside the product, as its documents and examples do."""
    return bool(_ASIDE.match(name))


def _interpreter(given: str) -> str:
    path = expanded(given)
    found = path / "bin" / "python" if path.is_dir() else Path(shutil.which(path) or path)
    if not found.is_file() or not os.access(found, os.X_OK):
        raise InputError(f"--python {given} is neither a Python interpreter nor an environment's folder.")
    return str(found.absolute())  # not resolved: an environment's interpreter is a link

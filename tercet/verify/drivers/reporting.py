"""Reports Python's tests one by one, whatever command runs them. This file hears unittest, and so Django's runner."""

from __future__ import annotations

import os
import signal
import sys
import threading
import traceback
import unittest
from functools import lru_cache
from pathlib import Path
from typing import Any

from . import settings, tell, tracing

_INSIDE = "TERCET_INSIDE_TEST"  # in the environment, since a test may run tests of its own in another process
_timed_out = False
_share = 1.0  # of its time that a test gets


class TookTooLong(BaseException):
    """Not an Exception, which the code under test might catch."""


def is_inside_test() -> bool:
    return _INSIDE in os.environ


def limit(what: str, times: float = 1) -> None:
    """Interrupt the main thread when a test's time is over. The user's own commands get no such limit."""
    seconds = settings()["test_seconds"] * _share * times

    def interrupt(*_: object) -> None:
        global _timed_out, _share
        __tracebackhide__ = True
        _timed_out, _share = True, 0.1  # where one test hangs, the others usually do
        raise TookTooLong(f"{what} did not end in {seconds:g} seconds")

    if settings()["test_seconds"] and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, seconds, 1)


def lift_limit() -> bool:
    """Tells whether the limit was reached."""
    global _timed_out
    if settings()["test_seconds"]:
        signal.setitimer(signal.ITIMER_REAL, 0)
    reached, _timed_out = _timed_out, False
    return reached


def begin() -> None:
    os.environ[_INSIDE] = "1"
    tracing.resume()
    limit("the test")


def end(name: str, state: str, **facts: object) -> None:
    os.environ.pop(_INSIDE, None)
    tell(test=name, state=state, file=name.partition("::")[0], timed_out=lift_limit(), **facts)
    tracing.settle(state == "passed")


def _file(module: str) -> str:
    path: str | None = getattr(sys.modules.get(module), "__file__", None)
    if path:
        return os.path.relpath(path, str(settings()["folder"]))
    ending = f"/{module.replace('.', '/')}.py"
    return next((name for name in settings()["test_files"] if f"/{name}".endswith(ending)), module)


def _name(test: Any) -> str:
    """As pytest would name it. A file that cannot be loaded, and a class that cannot be set up, stand for tests."""
    module = type(test).__module__
    if module == "unittest.loader":
        return _file(test._testMethodName)
    if module == "unittest.suite":
        place = test.id().partition("(")[2].rstrip(")")
        module, _, owner = (place, "", "") if place in sys.modules else place.rpartition(".")
        return f"{_file(module)}::{owner or 'setUpModule'}"
    if module == "doctest":
        return f"doctest::{test.id()}"
    return f"{_file(module)}::{type(test).__name__}::{getattr(test, '_testMethodName', test.id())}"


def _explanation(error: Any) -> str:
    """A failure without its frames in libraries."""
    kind, value, trace = error
    frames = [frame for frame in traceback.extract_tb(trace) if frame.filename.startswith(settings()["folder"])]
    cause = "".join(traceback.format_exception_only(kind, value))
    cause = cause if len(cause) < 700 else f"{cause[:350]}\n{cause[-350:]}"
    return "".join([*traceback.format_list(frames[-3:]), cause]).replace(f"{__name__}.", "").strip()


class Listener:
    """Its methods run before those of the same name in every unittest result."""

    def __init__(self) -> None:
        self.test: Any = None
        self.state, self.detail = "passed", ""

    def startTest(self, test: Any) -> None:
        if self.test is None and not is_inside_test():
            self.test, self.state, self.detail = test, "passed", ""
            begin()

    def stopTest(self, test: Any) -> None:
        if test is self.test:
            module = type(test).__module__
            facts = {"is_error": module == "unittest.loader", "is_doctest": module == "doctest"}
            end(_name(test), self.state, detail=self.detail, **facts)
            self.test = None

    def addError(self, test: Any, err: Any) -> None:
        if test is self.test:
            self.state, self.detail = "failed", self.detail or _explanation(err)
        elif self.test is None and not is_inside_test():
            end(_name(test), "failed", detail=_explanation(err), is_error=True)

    addFailure = addError

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err and test is self.test:
            name = _name(test)
            case = f"{name}[{subtest.id()[len(test.id()) :].strip()}]"
            tell(test=case, state="failed", file=name.partition("::")[0], detail=_explanation(err), is_subtest=True)
            self.state = "parts"

    def addSkip(self, test: Any, reason: str) -> None:
        if test is self.test:
            self.state = "skipped"

    addExpectedFailure = addSkip


def _hear(name: str, listener: Listener) -> None:
    original, heard = getattr(unittest.TestResult, name), getattr(listener, name)

    def method(result: Any, *arguments: Any, **options: Any) -> Any:
        heard(*arguments, **options)
        return original(result, *arguments, **options)

    setattr(unittest.TestResult, name, method)


def _select(wanted: list[str]) -> None:
    """Load only these files and tests."""
    original = unittest.TestLoader.getTestCaseNames
    starts = tuple(f"{name.partition('[')[0]}::" for name in wanted)

    def names(loader: Any, owner: Any) -> Any:
        place = f"{_file(owner.__module__)}::{owner.__name__}"
        return [name for name in original(loader, owner) if is_inside_test() or f"{place}::{name}::".startswith(starts)]

    unittest.TestLoader.getTestCaseNames = names  # type: ignore[method-assign, assignment]


@lru_cache(maxsize=1)  # once a process
def start() -> None:
    listener = Listener()
    for name in vars(Listener):
        if not name.startswith("_"):
            _hear(name, listener)
    if settings()["only"]:
        _select(settings()["only"])
    script = os.path.relpath(Path(getattr(sys, "argv", [""])[0] or ".").resolve(), settings()["folder"])
    if script in settings()["test_files"]:
        tell(script=script)

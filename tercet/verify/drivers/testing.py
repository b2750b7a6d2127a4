"""Runs a project's tests: with pytest, or with unittest where the interpreter cannot load that."""

from __future__ import annotations

import os
import sys
import unittest
from typing import Any

from . import orders, tell, tracing


class Reporter(unittest.TestResult):
    def startTest(self, test: unittest.TestCase) -> None:
        self._counts = (len(self.failures), len(self.errors), len(self.skipped))
        tracing.resume()

    def stopTest(self, test: unittest.TestCase) -> None:
        failures, errors, skipped = self._counts
        problems = [text for _, text in self.failures[failures:] + self.errors[errors:]]
        state = "skipped" if self.skipped[skipped:] else "passed"
        self._tell(test, "failed" if problems else state, "".join(problems))

    def addError(self, test: unittest.TestCase, err: Any) -> None:
        super().addError(test, err)
        if not isinstance(test, unittest.TestCase):  # a class or module could not be set up
            self._tell(test, "failed", self.errors[-1][1])

    def _tell(self, test: unittest.TestCase, state: str, detail: str) -> None:
        module = type(test).__module__
        file = os.path.relpath(getattr(sys.modules[module], "__file__", None) or module)
        name = test.id().replace(module, file, 1).replace(".py.", ".py::", 1)
        head, _, last = name.rpartition(".")
        tell(test=f"{head}::{last}", state=state, file=file, detail=detail[-900:])
        tracing.settle(state == "passed")


def run_unittest() -> None:
    tell(runner="unittest")
    folders = [name for name in ("tests", "test") if os.path.isdir(name) and not os.path.exists(f"{name}/__init__.py")]  # noqa: PTH110, PTH112
    for folder in [".", *folders]:
        unittest.TestLoader().discover(folder).run(Reporter())
    tell(finished=True)


def main() -> None:
    try:
        from . import plugin
    except (ImportError, SyntaxError, TypeError):
        run_unittest()
    else:
        plugin.run(orders()["only"], orders()["ignore"])

"""Runs a project's tests: with pytest, or with unittest where the interpreter cannot load that."""

from __future__ import annotations

import gc
import unittest
from pathlib import Path

from . import reporting, tell


def run_unittest() -> None:
    tell(runner="unittest")
    folders = [name for name in ("tests", "test") if Path(name).is_dir() and not Path(name, "__init__.py").exists()]
    for folder in [".", *folders]:
        unittest.TestLoader().discover(folder).run(unittest.TestResult())
    tell(finished=True)


def main() -> None:
    reporting.start()
    try:
        from . import pytest_run

        gc.freeze()  # pytest collects all garbage several times, and its own modules hold none
    except (ImportError, SyntaxError, TypeError):
        run_unittest()
    else:
        pytest_run.run()

"""Tercet's pytest plug-in, which reports each test. Every pytest in a run of tests loads it, through PYTEST_PLUGINS."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

import pytest

from . import reporting, settings, tell, tracing

LOADING = 3  # times a test's limit: how long a file of tests may take to import
_NOISE = re.compile(r"[ ^~]*|E\s*(Use -v.*)?|Hint: make sure.*|Traceback:")
_OUTSIDE = re.compile(r"^(/|\.\./|<frozen ).*: in .*\n(    .*\n)*", re.M)


def explanation(report: Any) -> str:
    """A failure without its frames in libraries, or the lines that only decorate it."""
    text = _OUTSIDE.sub("", report.longreprtext).replace(f"{reporting.__name__}.", "")
    return "\n".join(line[:300] for line in text.splitlines() if not _NOISE.fullmatch(line))[-900:]


def lacking(report: Any) -> str:
    """Why importorskip skipped a test, where the packages are Tercet's and the user may well have that one."""
    found = (
        report.skipped and settings().get("is_borrowed") and re.search("No module named '.*?'", str(report.longrepr))
    )
    return found[0] if found else ""


class Reporter:
    def __init__(self, config: Any) -> None:
        self.root = os.path.relpath(str(config.rootdir), settings()["folder"])
        self.reports: list[Any] = []

    def _name(self, nodeid: str) -> str:
        return nodeid if self.root == "." else f"{self.root}/{nodeid}"

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        reporting.limit("the import", LOADING)
        yield
        reporting.lift_limit()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        reporting.begin()
        yield

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            reporting.end(self._name(report.nodeid or "."), "failed", detail=explanation(report), is_error=True)
        elif lacking(report):
            reporting.end(self._name(report.nodeid), "failed", detail=lacking(report))

    def pytest_collection_finish(self) -> None:
        tell(state="passed")  # what the imports reached belongs to no test
        tracing.settle(True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, Any, str]) -> None:
        name, reports, self.reports = self._name(nodeid), self.reports, []
        own = [report for report in reports if not hasattr(report, "context")]
        parts = [report for report in reports if report.failed and hasattr(report, "context")]  # of subtests
        for part in parts:
            case = f"{name}[{part.head_line.partition(' ')[2]}]"
            tell(test=case, state="failed", file=name.partition("::")[0], detail=explanation(part), is_subtest=True)
        failed = [report for report in own if report.failed]
        state = "skipped" if any(report.skipped for report in own) else "passed"
        absent = "".join(map(lacking, own))
        reporting.end(
            name,
            "failed" if failed or absent else "parts" if parts else state,
            detail=explanation(failed[0]) if failed else absent,
            is_error=bool(failed) and failed[0].when != "call",
            is_doctest=location[2].startswith("[doctest]"),
        )


def pytest_configure(config: Any) -> None:
    # A worker of xdist sends its reports to the process that started it.
    if not reporting.is_inside_test() and not hasattr(config, "workerinput"):
        config.pluginmanager.register(Reporter(config))

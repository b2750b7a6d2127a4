"""Tercet's pytest plug-in: a time limit and a report for each test, and the fixtures `server` and `page`."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from . import orders, tell, tracing

USAGE_ERROR = 4
LOADING = 3  # times a test's limit: how long a file of tests may take to import
_NOISE = re.compile(r"[ ^~]*|E\s*(Use -v.*)?|Hint: make sure.*|Traceback:")
_OUTSIDE = re.compile(r"^(/|\.\./|<frozen ).*: in .*\n(    .*\n)*", re.M)


class TookTooLong(BaseException):
    """Not an Exception, which the code under test might catch."""


def explanation(report: Any) -> str:
    """A failure without its frames in libraries, or the lines that only decorate it."""
    text = _OUTSIDE.sub("", report.longreprtext).replace(f"{__name__}.", "")
    return "\n".join(line[:300] for line in text.splitlines() if not _NOISE.fullmatch(line))[-900:]


class Reporter:
    def __init__(self) -> None:
        self.seconds = orders()["seconds"]
        self.reports: list[Any] = []
        self.timed_out = False

    @contextmanager
    def _limit(self, what: str, seconds: float) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            __tracebackhide__ = True
            self.timed_out = True
            self.seconds = orders()["seconds"] / 10  # where one test hangs, the others usually do
            raise TookTooLong(f"{what} did not end in {seconds:g} seconds")

        signal.signal(signal.SIGALRM, interrupt)
        signal.setitimer(signal.ITIMER_REAL, seconds, 1)
        yield
        signal.setitimer(signal.ITIMER_REAL, 0)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self) -> Iterator[None]:
        with self._limit("the import", self.seconds * LOADING):
            yield
        self.timed_out = False

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with self._limit("the test", self.seconds):
            tracing.resume()
            yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0

    def pytest_collect_file(self, parent: Any, file_path: Path) -> Any:
        """unittest's discovery also takes names such as tests.py."""
        is_taken = any(map(file_path.match, parent.config.getini("python_files"))) or parent.session.isinitpath(
            file_path
        )
        if file_path.match("test*.py") and not is_taken and "TestCase" in file_path.read_text(errors="replace"):
            return pytest.Module.from_parent(parent, path=file_path)
        return None

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            detail = explanation(report)
            tell(test=report.nodeid or "collection", state="failed", file=report.fspath, detail=detail, is_error=True)

    def pytest_collection_finish(self) -> None:
        tell(state="passed")  # what the imports reached belongs to no test
        tracing.settle(True)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str, location: tuple[str, Any, str]) -> None:
        failed = [report for report in self.reports if report.failed]
        state = (
            "skipped" if any(report.skipped and not hasattr(report, "context") for report in self.reports) else "passed"
        )
        tell(
            test=nodeid,
            state="failed" if failed else state,
            file=nodeid.partition("::")[0],
            detail=explanation(failed[0]) if failed else "",
            is_error=bool(failed) and failed[0].when != "call",
            is_doctest=location[2].startswith("[doctest]"),
            timed_out=self.timed_out,
        )
        tracing.settle(not failed and state == "passed")
        self.reports, self.timed_out = [], False


class Server:
    @pytest.fixture
    def server(self) -> Iterator[str]:
        """The address of the program, newly started."""
        pipe = subprocess.PIPE
        command = [*orders()["own_driver"], "serving", "hold"]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=orders()["folder"]) as holder:
            address = holder.stdout.readline().strip() if holder.stdout else ""
            assert address, "the server did not start"
            yield address


class Page:
    @pytest.fixture(scope="session")
    def tercet_browser(self) -> Iterator[Any]:
        from .browsing import launched

        with launched() as browser:
            yield browser

    @pytest.fixture
    def page(self, tercet_browser: Any) -> Iterator[Any]:
        """A Playwright page, at the product's front page."""
        from .browsing import Tab

        tab = Tab(tercet_browser)
        tab.open(orders()["page"])
        yield tab.page
        tab.page.context.close()


def run(only: list[str], ignore: list[str]) -> None:
    sys.path.insert(0, orders()["folder"])  # as `python -m pytest` does
    options = ["-q", "--tb=short", "--no-header", "--rootdir=.", "--continue-on-collection-errors", "-p", "no:randomly"]
    options += ["-W", "ignore::pytest.PytestAssertRewriteWarning", "--no-summary"]
    if not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):  # both would hide from Tercet which lines run
        options += [option for module, option in (("xdist", "-n0"), ("pytest_cov", "--no-cov")) if find_spec(module)]
    options += [f"--ignore={name}" for name in ignore]
    options += [f"./{name}" for name in only]
    plugins: list[object] = [Reporter()]
    plugins += [Server()] if orders()["server"] else []
    plugins += [Page()] if orders()["page"] else []
    code = pytest.main(options, plugins)
    if code == USAGE_ERROR:  # the project's options may be for a plug-in that is not installed
        code = pytest.main([*options, "-o", "addopts=", "-o", "required_plugins="], plugins)
    if code in (0, 1, 5):
        tell(finished=True)

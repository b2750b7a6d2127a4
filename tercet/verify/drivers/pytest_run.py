"""Runs pytest where the project names no other command, with the fixtures `server` and `page` for a tester's tests."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from . import django_setup, settings, tell

USAGE_ERROR = 4


class Discovery:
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


class Server:
    @pytest.fixture
    def server(self) -> Iterator[str]:
        """The address of the program, newly started."""
        pipe = subprocess.PIPE
        command = [*settings()["own_driver"], "serving", "hold"]
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=settings()["folder"]) as holder:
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
        tab.open(settings()["page"])
        yield tab.page
        tab.page.context.close()


def run() -> None:
    sys.path.insert(0, settings()["folder"])  # as `python -m pytest` does
    options = ["-q", "--tb=short", "--no-header", "--rootdir=.", "--continue-on-collection-errors", "-p", "no:randomly"]
    options += ["-W", "ignore::pytest.PytestAssertRewriteWarning", "--no-summary"]
    if not os.environ.get("PYTEST_DISABLE_PLUGIN_AUTOLOAD"):  # both would hide from Tercet which lines run
        options += [option for module, option in (("xdist", "-n0"), ("pytest_cov", "--no-cov")) if find_spec(module)]
    options += [f"./{name}" for name in settings()["only"]]
    plugins: list[object] = [Discovery()]
    plugins += [Server()] if settings()["server"] else []
    plugins += [Page()] if settings()["page"] else []
    django_setup.start()
    code = pytest.main([*options], plugins)  # it adds the project's options to the list
    if code == USAGE_ERROR:  # the project's options may be for a plug-in that is not installed
        code = pytest.main([*options, "-o", "addopts=", "-o", "required_plugins="], plugins)
    if code in (0, 1, 5):
        tell(finished=True)

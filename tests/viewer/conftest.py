import os
import shutil
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from tercet.checkpoints import open_store
from tercet.runs.local import Local
from tercet.viewer import worker
from tests.nodes.chatchain.conftest import nothing_runs  # noqa: F401
from tests.viewer import stories
from tests.viewer.browsing import viewing

worker.PRELOADED += ["tercet.checkpoints.sqlite", "tercet.tools.langchain"]  # once, and not for every action
worker.PRELOADED += ["tercet.models.providers.openai", "openai.resources.chat"]
CHROMIUM = os.environ.get("TERCET_TEST_CHROMIUM") or shutil.which("chromium") or shutil.which("google-chrome")


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="package")
def window(browser):
    window = browser.new_page()
    window.set_default_timeout(90_000)
    return window


@pytest.fixture
def page(window):
    """It must end with no error, with no text having run as a script, and with nothing fetched from elsewhere."""
    problems = []
    watchers = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: "Content Security" in message.text and problems.append(message.text),
        "request": lambda sent: sent.url.startswith(("http://127.0.0.1:", "file:")) or problems.append(sent.url),
    }
    for event, watcher in watchers.items():
        window.on(event, watcher)
    window.set_viewport_size({"width": 1280, "height": 720})
    window.emulate_media(color_scheme="light", reduced_motion="reduce")
    yield window
    was_hit = window.evaluate("window.hit")
    window.goto("about:blank")
    for event, watcher in watchers.items():
        window.remove_listener(event, watcher)
    assert not problems and not was_hit


@pytest.fixture
def viewer(store):
    with viewing(store) as served:
        yield served


@pytest.fixture(scope="package")
def shelf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    with open_store(folder / "runs.sqlite") as store, viewing(store) as served:
        yield SimpleNamespace(folder=folder, store=store, viewer=served, scripts={})


@pytest.fixture
def story(shelf, monkeypatch):
    """Gives one of `stories` by its name. Each is run once, and tests only read it."""
    monkeypatch.setenv("TERCET_HOME", str(shelf.folder / "home"))
    monkeypatch.setenv("TERCET_DB", str(shelf.folder / "runs.sqlite"))
    monkeypatch.chdir(shelf.folder)

    def told(name):
        if name not in shelf.scripts:
            shelf.scripts[name] = getattr(stories, name)(shelf.store)
        state = Local(shelf.store).state(shelf.store.find(name))
        return SimpleNamespace(url=shelf.viewer.at(f"run={name}"), script=shelf.scripts[name], state=state)

    return told

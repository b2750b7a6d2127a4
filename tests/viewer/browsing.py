"""A viewer in this process, a model that streams on cue, and ways around the page."""

import json
import socket
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect

from tercet.runs.local import Local
from tercet.viewer.app import make_app
from tests.loopback import Raw

TOKEN = "the-token"
expect.set_options(timeout=90_000)

# The text of each tab, at each of the positions. The page is hidden meanwhile, as layout takes most of the time.
_TOUR = """async ([positions, tabs]) => {
  const seen = {}, view = () => document.querySelector(".view");
  const names = tabs ?? [...document.querySelectorAll("[role=tab]")].map((tab) => tab.id.slice(4));
  document.body.style.display = "none";
  for (const at of positions) for (const tab of names) {
    go({ at, tab }, "tour");
    do await new Promise((resolve) => setTimeout(resolve));
    while (view().ariaBusy === "true" || view().textContent === "Loading…");
    const copy = view().cloneNode(true);
    copy.querySelectorAll(".more, .command, .apply").forEach((control) => control.remove());
    seen[`${tab} ${at}`] = copy.textContent;
  }
  document.body.style.display = "";
  return seen;
}"""


class Viewer:
    def __init__(self, url):
        self.url = url

    def at(self, address="", token=TOKEN):
        return f"{self.url}/?token={token}#{address}"


@contextmanager
def viewing(source, read_only=False):
    """`source` is a store, or the report of a folder or a company."""
    app = make_app(source if isinstance(source, dict) else Local(source), TOKEN, read_only, "the-ticket")
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield Viewer(f"http://127.0.0.1:{listener.getsockname()[1]}")
        finally:
            if app.state.site:
                app.state.site.actions.finish()
            server.should_exit = True
            thread.join()


class Slow:
    """A reply for the loopback server that streams its start, and its rest once it is released."""

    def __init__(self, start, rest=""):
        self.start, self.rest = start, rest
        self.release = threading.Event()

    def __call__(self, asked):
        return Raw(self._frames(), {"content-type": "text/event-stream"})

    def _frames(self):
        yield _frame({"role": "assistant", "content": self.start})
        self.release.wait(60)
        yield _frame({"content": self.rest}, "stop")


def _frame(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    return f"data: {json.dumps({'id': 'slow', 'model': 'm', 'choices': [choice]})}\n\n".encode()


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
    return page.locator(".view")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go_to(page, turn):
    page.get_by_label("Go to turn").fill(str(turn))
    page.keyboard.press("Enter")


def status(page):
    return page.locator(".summary .badge").first


def tour(page, positions=(None,), tabs=None):
    page.wait_for_selector(".view", state="attached")
    seen = page.evaluate(_TOUR, [list(positions), tabs])
    assert not [place for place, text in seen.items() if "cannot be drawn" in text]
    return seen

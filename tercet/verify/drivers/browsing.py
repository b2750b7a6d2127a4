"""Opens pages in Chromium, fills in their fields and presses their controls."""

import io
import mimetypes
import os
import re
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from PIL import Image
from playwright.sync_api import Browser, Dialog, ElementHandle, Error, Response, Route, sync_playwright

from . import settings, tell

ORIGIN = "http://project.localhost"  # answered from the project's files, with no server
MAX_CONTROLS = 200
KEYS = ("ArrowUp", "ArrowRight", "ArrowDown", "ArrowLeft", "Space", "Enter", "w", "a", "s", "d", "p", "r", "1")
VALUES = {
    "email": "ann@example.org",
    "url": "https://example.org",
    "date": "2024-05-17",
    "time": "09:30",
    "datetime-local": "2024-05-17T09:30",
    "month": "2024-05",
    "week": "2024-W20",
    "color": "#336699",
    "password": "Correct-horse-7",
}
_PAGE = Path(__file__).with_name("page.js").read_text()
_NONSENSE = re.compile(r"\bNaN\b|\bundefined\b|\[object Object\]")


@contextmanager
def launched() -> Iterator[Browser]:
    # Playwright's own Node process is no part of the project.
    os.environ.pop("NODE_OPTIONS", None)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=settings()["browser"], args=["--disable-gpu", "--no-zygote"])


class Tab:
    """A page in a browser profile of its own, and what has gone wrong in it."""

    def __init__(self, browser: Browser, origin: str = ORIGIN) -> None:
        self.origin = origin
        self.errors: list[str] = []
        self.blocked: list[str] = []
        self.action = ""
        self.alerts = 0
        self.doubts: list[str] = []
        self.patience = 4000  # milliseconds left to wait for the page's timers
        self.own_words: set[str] = set()  # nonsense that the page's author wrote
        self.beat = time.monotonic()
        context = browser.new_context(viewport={"width": 1000, "height": 700}, permissions=["clipboard-write"])
        context.route("**/*", self._answer)
        context.add_init_script(_PAGE)
        self.page = context.new_page()
        self.page.set_default_timeout(settings().get("seconds", 20) * 250)
        self.page.on(
            "pageerror", lambda error: self._note(f"uncaught {error.name}: {error.message}{self._place(error)}")
        )
        self.page.on("response", self._on_response)
        self.page.on("dialog", self._on_dialog)

    def open(self, name: str) -> None:
        response = self.page.goto(f"{self.origin}/{quote(name.lstrip('/'))}", timeout=0)
        markup = response.body().decode(errors="replace") if response else ""
        self.own_words = set(_NONSENSE.findall(re.sub(r"(?is)<script\b.*?</script>|<[^<>]*>", " ", markup)))

    def look(self) -> None:
        """Let the last action take effect, and note any nonsense that shows."""
        delay = min(self.page.evaluate("tercet.timers()"), self.patience)
        self.patience -= delay
        self.page.wait_for_timeout(delay + 40)
        for word in sorted(set(_NONSENSE.findall(self.page.inner_text("html"))) - self.own_words):
            self.doubts.append(f"it shows {word} after {self.action or 'loading'}")

    def act(self, action: str) -> None:
        self.action, self.beat = action, time.monotonic()
        tell(action=action)

    def _on_dialog(self, dialog: Dialog) -> None:
        self.alerts += 1
        dialog.accept("2")

    def _note(self, error: str) -> None:
        if not any(error in known for known in self.errors):
            self.errors.append(f"after {self.action}: {error}" if self.action else error)

    def _place(self, error: Error) -> str:
        place = re.search(rf"{re.escape(self.origin)}/([^\s:)]*:\d+)", error.stack or "")
        return f" ({place[1]})" if place else ""

    def _answer(self, route: Route) -> None:
        request = route.request
        if not request.url.startswith(f"{self.origin}/"):
            if request.resource_type in ("script", "fetch", "xhr"):
                self.blocked.append(request.url[:200])
            route.fulfill(status=204) if request.is_navigation_request() else route.abort()
        elif self.origin != ORIGIN:
            route.continue_()
        elif request.method != "GET":
            self.blocked.append(f"a server for {request.method} {urlsplit(request.url).path}")
            route.fulfill(status=204)
        else:
            path = local_file(request.url)
            if path.is_file():
                tell(reached=str(path))
                for place in set(settings()["watch"].get(str(path), {}).values()):
                    tell(reached=place)
                kind = mimetypes.guess_type(path)[0] or "application/octet-stream"
                route.fulfill(body=path.read_bytes(), content_type=f"{kind}; charset=utf-8")
            else:
                route.fulfill(status=404, body="Not found")

    def _on_response(self, response: Response) -> None:
        path = urlsplit(response.url).path
        is_file = self.origin == ORIGIN or response.request.resource_type in ("script", "stylesheet", "image")
        if response.status == 404 and is_file and path != "/favicon.ico":
            self._note(f"there is no file {unquote(path[1:])}")
        elif response.status >= 500 and response.request.method == "GET":
            self._note(f"GET {path} gave status {response.status}")


def local_file(url: str) -> Path:
    path = Path(os.path.normpath(unquote(urlsplit(url).path)).lstrip("/"))
    return path / "index.html" if path.is_dir() else path


def fill_in(tab: Tab) -> None:
    fields = tab.page.query_selector_all("input:visible, textarea:visible, select:visible")[:MAX_CONTROLS]
    for field in fields:
        with suppress(Error):
            kind, least, is_empty = field.evaluate("field => [field.type, field.min, !field.value]")
            if kind.startswith("select") and is_empty:
                field.select_option(index=1, timeout=500)
            elif is_empty and kind not in ("file", "checkbox", "radio", "submit", "button", "reset", "image"):
                tab.act(f"typing in {label(field)}")
                field.fill(VALUES.get(kind) or (least if least not in ("", "0") else "2"), timeout=500, force=True)


def label(element: ElementHandle) -> str:
    return repr(element.evaluate("each => (each.innerText || each.id || each.name || each.value || each.tagName)")[:40])


def press_controls(tab: Tab, name: str) -> int:
    """Press each control once, also those that appear on the way. Gives how many."""
    pressed: list[str] = []
    while len(pressed) < MAX_CONTROLS and not tab.errors:
        with suppress(Error):  # a press may start a new page, which ends what was asked of the old one
            if local_file(tab.page.url) != local_file(f"{tab.origin}/{name.lstrip('/')}"):
                tab.open(name)
            fill_in(tab)
            control = tab.page.evaluate_handle("pressed => tercet.next(pressed)", pressed).as_element()
            if not control:
                tab.look()
                break
            pressed.append(control.evaluate("each => tercet.mark(each)"))
            tab.act(f"pressing {label(control)}")
            control.evaluate("each => tercet.press(each)")
            tab.look()
            continue
        pressed.append("")
    return len(pressed)


def visit(tab: Tab, name: str) -> None:
    page = tab.page
    tab.open(name)
    page.wait_for_timeout(150)
    picture = page.screenshot(timeout=0)
    for link in page.evaluate("[...document.links].map(each => each.href)"):
        if link.startswith(f"{ORIGIN}/") and not local_file(link).is_file():
            tab.errors.append(f"there is no file {local_file(link)}, which a link leads to")
    buttons = page.evaluate("tercet.watch()")
    actions = press_controls(tab, name)
    is_partial = actions == MAX_CONTROLS
    with suppress(Error):
        if page.evaluate("tercet.takesKeys"):
            for key in KEYS:
                tab.act(f"pressing the key {key}")
                page.keyboard.press(key, delay=30)
            actions += len(KEYS)
        for canvas in page.query_selector_all("canvas:visible")[:2]:
            tab.act("clicking the canvas")
            canvas.click(force=True)
            page.wait_for_timeout(400)
            actions += 1
        page.wait_for_timeout(150)
        if buttons and not tab.alerts and not tab.blocked and not page.evaluate("tercet.hasChanged()"):
            tab.doubts.append("pressing its buttons changes nothing")
        picture = page.screenshot(timeout=0) if is_blank(picture) else picture
        if page.evaluate("localStorage.length + sessionStorage.length"):
            tab.act("loading the page again, with what it has stored")
            page.reload(timeout=0)
            tab.look()
    tell(screenshot=b64encode(picture).decode())
    facts = {"errors": tab.errors, "blocked": tab.blocked, "doubts": tab.doubts, "actions": actions}
    tell(visit={"page": name, "blank": is_blank(picture), "is_partial": is_partial, **facts})


def is_blank(picture: bytes) -> bool:
    return Image.open(io.BytesIO(picture)).getcolors(1) is not None


def guard(tab: Tab) -> None:
    """A script that never returns blocks every call to the page, so another thread has to notice."""
    while not tab.page.is_closed():
        if time.monotonic() - tab.beat > settings()["seconds"]:
            tell(frozen=True)
            os._exit(0)
        time.sleep(0.1)


def visit_all(names: list[str], origin: str = ORIGIN) -> None:
    with launched() as browser:
        for name in names:
            tab = Tab(browser, origin)
            tell(opening=name)
            threading.Thread(target=guard, args=[tab], daemon=True).start()
            visit(tab, name)
            tab.page.close()


def main() -> None:
    visit_all(settings()["pages"])

"""Using web pages in a real browser."""

import importlib.util
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict

from platformdirs import user_cache_path

from tercet.errors import counted
from tercet.verify.checks import Check, check, doubt, last_line
from tercet.verify.harness import OWN_DRIVER, Harness, Run

MAX_PAGES = 10
INSTALL = 'pip install ".[web]" in Tercet\'s folder, then: playwright install chromium'
_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_DOWNLOADS = ("chromium_headless_shell-*/*/*headless?shell", "chromium-*/chrome-linux*/chrome")


class Visit(TypedDict):
    page: str
    errors: list[str]  # uncaught errors and missing files
    blocked: list[str]  # scripts and data from other hosts
    doubts: list[str]
    actions: int
    blank: bool
    is_partial: bool


def browser() -> str | None:
    """Chromium's path, if it and Playwright are installed."""
    if not importlib.util.find_spec("playwright"):
        return None
    if os.environ.get("TERCET_CHROMIUM"):
        return shutil.which(os.environ["TERCET_CHROMIUM"])
    store = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or user_cache_path("ms-playwright"))
    downloaded = [str(path) for pattern in _DOWNLOADS for path in sorted(store.glob(pattern), reverse=True)]
    return next(filter(None, [*downloaded, *map(shutil.which, _NAMES)]), None)


def readable() -> list[str]:
    path = browser()
    return [str(Path(path).resolve().parent), "/etc/chromium", "/etc/chromium.d", "/etc/debian_version"] if path else []


def probe_browser() -> tuple[bool, str]:
    path = browser()
    return (True, path) if path else (False, f"web pages cannot be checked: {INSTALL}")


def use(harness: Harness, names: Sequence[str]) -> list[Check]:
    settings = {"browser": browser(), "pages": names[:MAX_PAGES], "seconds": harness.seconds}
    seconds = harness.seconds * (2 + 2 * len(names[:MAX_PAGES]))
    run = harness.run([*OWN_DRIVER, "browsing"], settings=settings, seconds=seconds, heavy=True, readable=readable())
    if not run.told("opening"):
        cause = last_line(run.outcome.stderr) or run.outcome.ending
        return [check("run", "run", "skipped", f"the browser did not start in the sandbox: {cause}")]
    untried = [name for name in names[MAX_PAGES:] if name in harness.job.changed]
    return [
        *page_checks(harness, run),
        *(doubt(f"open {name}", f"only {MAX_PAGES} pages were tried") for name in untried),
    ]


def page_checks(harness: Harness, run: Run) -> list[Check]:
    visits: list[Visit] = run.told("visit")
    harness.screenshots += run.told("screenshot")
    done = [_judge(harness, visit, run) for visit in visits]
    for page in run.told("opening")[len(visits) :]:
        after = f" after {run.told('action')[-1]}" if run.told("action") else ""
        if run.told("frozen"):
            done.append(check(f"open {page}", "run", False, f"the page stopped responding{after}"))
        else:
            done.append(
                doubt(f"open {page}", f"the browser ended before all of {page} was tried: {run.outcome.ending}")
            )
    return done


def _judge(harness: Harness, visit: Visit, run: Run) -> Check:
    name = f"open {visit['page']}"
    missing = [error for error in visit["errors"] if error.startswith("there is no file")]
    if visit["blocked"] and not missing and (visit["errors"] or visit["blank"]):
        return check(name, "run", "skipped", f"the page needs {visit['blocked'][0]}, and the sandbox has no network")
    if visit["errors"]:
        return check(name, "run", False, "\n".join(visit["errors"][:5][::-1]))
    if visit["blank"]:
        return check(name, "run", False, "the page shows nothing")
    if visit["is_partial"]:
        return doubt(name, f"{visit['page']} has more controls than the {visit['actions']} that were tried")
    if visit["doubts"]:
        return check(name, "run", "skipped", f"{visit['page']}: {visit['doubts'][0]}")
    detail = f"it loaded, and took {counted(visit['actions'], 'action')} without an error"
    return check(name, "run", True, detail, harness.shows_it_runs(run))

"""`tercet doctor`: what works on this machine, and how to mend the rest."""

import threading
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple, TypedDict

import typer

from tercet.cli.options import Json, with_settings
from tercet.cli.terminal import note, print_json, say
from tercet.errors import TercetError, redact

PATIENCE = 30  # seconds for each part but the model, which has as long as in a run
SLOW = 5  # seconds after which the wait for the model is explained
WHY_SLOW = "A local model has to load first, and on a processor it may take minutes to answer. Ctrl-C stops."


class Part(NamedTuple):
    name: str
    module: str
    function: str = "probe"
    needed: bool = True  # if not, only some work needs it


class Finding(TypedDict):
    part: str
    works: bool
    needed: bool
    detail: str


PARTS = (
    Part("model", "tercet.models.probe"),
    Part("store", "tercet.checkpoints"),
    Part("sandbox", "tercet.sandbox"),
    Part("browser", "tercet.verify", "probe_browser", needed=False),
    Part("node", "tercet.verify", "probe_node", needed=False),
    Part("embedder", "tercet.retrieval.search.embedders", needed=False),
)


@with_settings
def doctor(settings: dict[str, Any], as_json: Json = False) -> None:
    """Say what works here, and how to mend the rest. Makes two short calls to a served model."""
    from tercet.models.settings import from_environment

    findings = _examine(from_environment() | settings)
    if as_json:
        print_json(findings)
    else:
        for finding in findings:
            mark, style = _mark(finding)
            say(f"{mark:8}{finding['part']:10}{finding['detail']}", style)
    if any(finding["needed"] and not finding["works"] for finding in findings):
        raise typer.Exit(1)


def _mark(finding: Finding) -> tuple[str, str | None]:
    if finding["works"]:
        return "ok", None
    return ("FAILS", "red") if finding["needed"] else ("absent", "yellow")


def _examine(settings: dict[str, Any]) -> list[Finding]:
    results: dict[str, tuple[bool, str]] = {}

    def run(name: str, probe: Callable[[], tuple[bool, str]]) -> None:
        try:
            results[name] = probe()
        except TercetError as error:
            results[name] = False, str(error)
        except Exception as error:  # a broken installation is what this command is for
            results[name] = False, redact(f"{type(error).__name__}: {error}")

    threads = []
    for part in PARTS:
        try:
            probe = getattr(import_module(part.module), part.function)
        except (ImportError, AttributeError) as error:
            results[part.name] = False, f"{error}. Install Tercet again."
            continue
        if part.name == "model":
            probe = partial(probe, settings)
        # A daemon, so that a server which never answers does not hold the command open.
        threads.append(threading.Thread(target=run, args=(part.name, probe), name=part.name, daemon=True))
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + PATIENCE
    for thread in threads:
        if thread.name == "model":
            thread.join(SLOW)
            if thread.is_alive():
                note(f"Waiting for {settings['model']}. {WHY_SLOW}")
                thread.join()
        thread.join(max(deadline - time.monotonic(), 0))
    findings: list[Finding] = []
    for part in PARTS:
        works, detail = results.get(part.name, (False, f"It did not answer within {PATIENCE} s."))
        findings.append({"part": part.name, "works": works, "needed": part.needed, "detail": detail})
    return findings

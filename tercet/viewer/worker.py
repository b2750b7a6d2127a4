"""The process in which the viewer resumes a run, so that each run has its own folder, keys and modules.

It stops at the next checkpoint once the viewer's end of the pipe closes. It sends "ready", then "started", and last
{"failure": TEXT}, where the text is what went wrong and was not recorded in the store.
"""

import os
import sys
import threading
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from tercet import environment
from tercet.checkpoints import Run, open_store
from tercet.errors import TercetError, redact
from tercet.runs.export import deliver
from tercet.runs.folder import in_folder_of
from tercet.runs.local import Local
from tercet.runs.runner import Result


class Resumption(NamedTuple):
    store: str
    run: Run
    reply: str | None
    settings: dict[str, Any]
    variables: dict[str, str]  # the viewer's environment


def main(job: Resumption, stop: Connection, answers: Connection) -> None:
    os.setsid()  # Ctrl-C reaches it through `stop`
    os.dup2(sys.stderr.fileno(), 1)  # a tool may print
    os.environ.clear()
    os.environ.update(job.variables)

    def tell(answer: object) -> None:
        with suppress(OSError):  # the viewer is gone
            answers.send(answer)

    tell_once = cache(tell)
    try:
        with environment.exported(), open_store(job.store) as store:
            local = Local(store)
            threading.Thread(target=_stop_at_end, args=(stop, local), daemon=True).start()
            local.reader(job.run)  # loads the workflow
            tell("ready")
            with in_folder_of(store, job.run["run"]):
                result = local.resume(job.run, job.reply, job.settings, lambda _: tell_once("started"))
                failure = _finish(local, result)
    except Exception as error:  # nobody else would hear of it
        failure = str(error) if isinstance(error, TercetError) else redact(repr(error))
    tell({"failure": failure})


def _finish(local: Local, result: Result) -> str:
    if result["status"] == "done":
        deliver(local, result)
    is_recorded = local.find(result["run"])["status"] == "error"
    return "" if is_recorded else result.get("error") or ""


def _stop_at_end(stop: Connection, local: Local) -> None:
    stop.poll(None)
    local.stop()

"""The process in which the viewer resumes a run, so that each run has its own folder, keys and modules.

It stops at the next checkpoint once the viewer's end of the pipe closes. It sends "ready", then "started", and last
{"failure": TEXT}, where the text is what went wrong and was not recorded in the store.
"""

import multiprocessing
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from tercet import environment
from tercet.checkpoints import Run, open_store
from tercet.errors import TercetError, redact
from tercet.runs.export import deliver
from tercet.runs.local import Local
from tercet.runs.runner import Result

# On Linux each worker is forked from one process that has loaded these, so only the first action waits for imports.
PRELOADED = ["tercet.viewer.worker", "tercet.graphs.chat", "tercet.graphs.chatchain", "tercet.graphs.rewoo"]
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


class Resumption(NamedTuple):
    store: str
    run: Run
    reply: str | None
    settings: dict[str, Any]
    variables: dict[str, str]  # the viewer's environment


class Worker:
    """The viewer's handle on one such process. It notes a failure in `failures`, under the run's id."""

    def __init__(self, job: Resumption, failures: dict[str, str]) -> None:
        self.updated_before = job.run["updated"]  # the run has been taken up once this differs
        self.ready, self.started, self.over = threading.Event(), threading.Event(), threading.Event()
        (stop, self._stop), (answers, told) = _PROCESSES.Pipe(duplex=False), _PROCESSES.Pipe(duplex=False)
        self.process = _PROCESSES.Process(target=_main, args=(job, stop, told))
        _PROCESSES.set_forkserver_preload(PRELOADED)
        with stop, told, _safe_path():
            self.process.start()
        threading.Thread(target=self._listen, args=(answers, job.run["run"], failures), daemon=True).start()

    def stop(self) -> None:
        with suppress(OSError):
            self._stop.close()

    def _listen(self, answers: Connection, run: str, failures: dict[str, str]) -> None:
        with answers:
            try:
                while isinstance(answer := answers.recv(), str):
                    (self.ready if answer == "ready" else self.started).set()
                failure = answer["failure"]
            except EOFError:
                self.process.join()
                failure = f"The run's process ended with status {self.process.exitcode}."
        if failure:
            failures[run] = failure
        self.stop()
        for event in self.over, self.started, self.ready:
            event.set()


@contextmanager
def _safe_path() -> Iterator[None]:
    """A Python that is started within it imports nothing from the current folder, which may hold a model's code."""
    is_ours = "PYTHONSAFEPATH" not in os.environ
    os.environ.setdefault("PYTHONSAFEPATH", "1")
    try:
        yield
    finally:
        if is_ours:
            del os.environ["PYTHONSAFEPATH"]


def _main(job: Resumption, stop: Connection, answers: Connection) -> None:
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
            with local.in_folder_of(job.run):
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

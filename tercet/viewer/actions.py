"""What the page can do to a run. A resume goes through the command line's runner, in a process of its own."""

import multiprocessing
import os
import shlex
import shutil
import sys
import threading
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypedDict
from urllib.parse import urlsplit

from pydantic import Field

from tercet.checkpoints import Run, Store
from tercet.environment import variable
from tercet.errors import InputError
from tercet.files import MAX_TEXT, home
from tercet.models.settings import chosen
from tercet.project.applying import Conflict
from tercet.runs.local import Local
from tercet.runs.patches import apply_change, build_state, destination
from tercet.runs.views import view_of
from tercet.validation import Strict
from tercet.viewer import worker

PATIENCE = 1.0  # seconds for which a request waits, so that a refusal comes back as its answer
# On Linux each worker is forked from one process that has loaded these, so only the first action waits for imports.
PRELOADED = ["tercet.viewer.worker", "tercet.graphs.chat", "tercet.graphs.chatchain", "tercet.graphs.rewoo"]
_PROCESSES: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")


class Order(Strict):
    version: str = ""  # of the run, as the page showed it
    reply: str | None = Field(None, max_length=MAX_TEXT)
    step: int | None = None
    model: str | None = None
    max_calls: int | None = None
    max_tokens: int | None = None

    def settings(self) -> dict[str, Any]:
        return chosen(self.model_dump(include={"model", "max_calls", "max_tokens"}, exclude_none=True))


class ForkPoints(TypedDict):
    steps: list[dict[str, Any]]  # those near `step`
    step: int  # the first at which the run had the turn


class Worker:
    """One resume, in `tercet.viewer.worker`."""

    def __init__(self, job: worker.Resumption, failures: dict[str, str]) -> None:
        self.found = job.run["updated"]  # the run has been taken up once this differs
        self.ready, self.started, self.over = threading.Event(), threading.Event(), threading.Event()
        (stop, self._stop), (answers, told) = _PROCESSES.Pipe(duplex=False), _PROCESSES.Pipe(duplex=False)
        self.process = _PROCESSES.Process(target=worker.main, args=(job, stop, told))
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


class Actions:
    def __init__(self, local: Local) -> None:
        self._local = local
        self._guard = threading.Lock()
        self._workers: dict[str, Worker] = {}
        self.failures: dict[str, str] = {}  # by run: what went wrong and was not recorded in the store

    def resume(self, run: Run, reply: str | None, settings: dict[str, Any]) -> None:
        """Go on, with an answer, a follow-up or other settings."""
        name = run["run"]
        if run["status"] == "done" and not (reply or "").strip():
            raise InputError("The follow-up is empty. Write what you want in a sentence or more.")
        earlier = self._workers.get(name)
        if earlier and earlier.found != run["updated"] and run["status"] != "running":
            earlier.over.wait()  # the store shows the run's new status a moment before its worker lets go
        with self._guard:
            self._workers = {other: self._workers[other] for other in self.running()}
            if name in self._workers:
                raise self._local.store.busy(name)
            self.failures.pop(name, None)
            job = worker.Resumption(self._local.store.location, run, reply, settings, dict(os.environ))
            own = self._workers[name] = Worker(job, self.failures)
        own.ready.wait()
        own.started.wait(PATIENCE)
        if name in self.failures:
            raise InputError(self.failures.pop(name))

    def fork(self, run: Run, order: Order) -> Run:
        if order.step is None:
            raise InputError("step is missing. Name the last step to keep.")
        settings = order.settings()  # first, so that bad ones leave no fork behind
        branch = self._local.fork(run, order.step)
        self.resume(branch, None, settings)
        return branch

    def apply(self, run: Run) -> dict[str, Any]:
        """As `tercet apply --json` prints it, but with the reason for each conflict."""
        state = build_state(self._local, run)
        try:
            written = apply_change(self._local, run, state, destination(self._local, state))
        except Conflict as conflict:
            return {"changed": {}, "conflicts": conflict.reasons}
        return {"changed": {name: each.kind for name, each in written.items()}, "conflicts": {}}

    def stop(self, run: Run) -> None:
        if run["status"] != "running":
            raise InputError(f"Run {run['run']} is not running.")
        self._local.store.request_stop(run["run"])

    def running(self) -> list[str]:
        return [name for name, each in list(self._workers.items()) if not each.over.is_set()]

    def finish(self) -> None:
        """Stop the runs that the page has started at their next checkpoints, or at once after Ctrl-C."""
        workers = list(self._workers.values())
        try:
            for each in workers:
                each.stop()
            for each in workers:
                each.over.wait()
        finally:
            for each in workers:
                if not each.over.is_set():
                    each.process.kill()


def command_for(store: Store) -> str:
    """How a command must start, for another shell to find this Tercet and this store. It holds no password."""
    variables = {"TERCET_HOME": str(home())} if variable("TERCET_HOME") else {}
    has_password = "://" in store.location and ("password" in store.location or urlsplit(store.location).password)
    if store.location != str(home() / "runs.sqlite") and not has_password:
        variables["TERCET_DB"] = store.location
    own = Path(sys.executable).with_name("tercet")
    program = ["tercet"] if shutil.which("tercet") else [str(own)] if own.exists() else [sys.executable, "-m", "tercet"]
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(program)])


def fork_points(local: Local, run: Run, turn: int, around: int = 30) -> ForkPoints:
    steps = local.steps(run)
    view, reader = view_of(run["workflow"]), local.reader(run)

    def turns_at(step: dict[str, Any]) -> int:
        place = {"thread_id": run["run"], "checkpoint_ns": "", "checkpoint_id": step["checkpoint"]}
        return len(view.turns(reader.get_state({"configurable": place}).values))

    if not steps:
        raise InputError(f"Run {run['run']} has no step yet.")
    # The first step only takes the input in.
    index = min(bisect_left(steps, turn, lo=1, key=turns_at), len(steps) - 1)
    nearby = steps[max(index - around, 0) : index + around]
    return {"steps": [{"step": each["step"], "nodes": each["nodes"]} for each in nearby], "step": steps[index]["step"]}

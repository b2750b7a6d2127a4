"""What the page can do to a run. A resume goes through the command line's runner, in a process of its own."""

import json
import os
import subprocess
import sys
import threading
from bisect import bisect_left
from contextlib import suppress
from typing import Any, TypedDict

from pydantic import Field

from tercet.checkpoints import Run
from tercet.errors import InputError
from tercet.files import MAX_TEXT
from tercet.models.settings import chosen
from tercet.runs.local import Local
from tercet.runs.views import view_of
from tercet.validation import Strict

EXIT_SECONDS = 15  # for the process of a run that has just paused or ended
PATIENCE = 1.0  # seconds for which a request waits, so that a refusal comes back as its answer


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

    def __init__(self, order: dict[str, Any], failures: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "tercet.viewer.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            start_new_session=True,  # Ctrl-C reaches it through `stop`
        )
        self.ready, self.started = threading.Event(), threading.Event()
        self.listener = threading.Thread(target=self._listen, args=(order, failures), daemon=True)
        self.listener.start()

    def stop(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()

    def _listen(self, order: dict[str, Any], failures: dict[str, str]) -> None:
        assert self.process.stdin and self.process.stdout
        run = order["run"]["run"]
        with suppress(OSError, ValueError):  # it has ended, or was stopped at once
            self.process.stdin.write(f"{json.dumps(order)}\n".encode())
            self.process.stdin.flush()
        with self.process.stdout:
            for answer in map(json.loads, self.process.stdout):
                if isinstance(answer, dict):
                    failures[run] = answer["failure"]
                self.ready.set()
                if answer != "ready":
                    self.started.set()
        if self.process.wait() and not self.started.is_set():
            failures.setdefault(run, f"The run's process ended with status {self.process.returncode}.")
        self.stop()
        self.started.set()
        self.ready.set()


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
        if earlier and earlier.started.is_set() and run["status"] != "running":
            earlier.listener.join(EXIT_SECONDS)
        with self._guard:
            self._workers = {other: self._workers[other] for other in self.running()}
            if name in self._workers:
                raise self._local.store.busy(name)
            self.failures.pop(name, None)
            order = {"store": self._local.store.location, "run": run, "reply": reply, "settings": settings}
            worker = self._workers[name] = Worker(order, self.failures)
        worker.ready.wait()
        worker.started.wait(PATIENCE)
        if name in self.failures:
            raise InputError(self.failures.pop(name))

    def fork(self, run: Run, order: Order) -> Run:
        if order.step is None:
            raise InputError("step is missing. Name the last step to keep.")
        settings = order.settings()  # first, so that bad ones leave no fork behind
        branch = self._local.fork(run, order.step)
        self.resume(branch, None, settings)
        return branch

    def stop(self, run: Run) -> None:
        if run["status"] != "running":
            raise InputError(f"Run {run['run']} is not running.")
        self._local.store.request_stop(run["run"])

    def running(self) -> list[str]:
        return [name for name, worker in list(self._workers.items()) if worker.listener.is_alive()]

    def finish(self) -> None:
        """Stop the runs that the page has started at their next checkpoints, or at once after Ctrl-C."""
        workers = list(self._workers.values())
        try:
            for worker in workers:
                worker.stop()
            for worker in workers:
                worker.listener.join()
        finally:
            for worker in workers:
                worker.process.kill()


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

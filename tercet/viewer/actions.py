"""What the page can do to a run. It goes through the same runner as the command line, in a thread of its own."""

import logging
import os
import threading
from bisect import bisect_left
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field

from tercet.checkpoints import Run
from tercet.errors import InputError, TercetError, redact
from tercet.files import MAX_TEXT
from tercet.models.settings import chosen
from tercet.runs.export import deliver
from tercet.runs.local import Local
from tercet.runs.views import view_of
from tercet.validation import Strict

log = logging.getLogger(__name__)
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


class Actions:
    def __init__(self, local: Local) -> None:
        self._local = local
        self._guard = threading.Lock()
        self._threads: dict[str, threading.Thread] = {}
        self._environment = set(os.environ)
        self._env_file: Path | None = None
        self.failures: dict[str, str] = {}  # by run: what went wrong and was not recorded in the store

    def resume(self, run: Run, reply: str | None, settings: dict[str, Any]) -> None:
        """Go on, with an answer, a follow-up or other settings."""
        name = run["run"]
        if run["status"] == "done" and not (reply or "").strip():
            raise InputError("The follow-up is empty. Write what you want in a sentence or more.")
        started = threading.Event()
        thread = threading.Thread(target=self._drive, args=(run, reply, settings, started), daemon=True)
        with self._guard:
            self._threads = {other: each for other, each in self._threads.items() if each.is_alive()}
            if name in self._threads:
                raise self._local.store.busy(name)
            self._enter_environment(name)
            self.failures.pop(name, None)
            self._threads[name] = thread
            thread.start()
        started.wait(PATIENCE)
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
        return [name for name, thread in self._threads.items() if thread.is_alive()]

    def finish(self) -> None:
        """Stop the runs that this process drives at their next checkpoints, and wait for that."""
        self._local.stop()
        for thread in list(self._threads.values()):
            thread.join()

    def _drive(self, run: Run, reply: str | None, settings: dict[str, Any], started: threading.Event) -> None:
        try:
            result = self._local.resume(run, reply, settings, lambda event: started.set())
            if result["status"] == "done":
                deliver(self._local, result)
            elif result.get("error") and self._local.find(run["run"])["status"] != "error":
                self.failures[run["run"]] = result["error"]
        except Exception as error:  # nobody else would hear of it
            log.info("Run %s failed", run["run"], exc_info=error)
            self.failures[run["run"]] = str(error) if isinstance(error, TercetError) else redact(repr(error))
        finally:
            started.set()

    def _enter_environment(self, run: str) -> None:
        """A resume reads the `.env` of the run's folder. One project's keys must not go to another's server."""
        folder = (self._local.store.options(run) or {}).get("folder", ".")
        env_file = Path(folder, ".env").resolve()
        wanted = env_file if env_file.exists() and env_file != Path(".env").resolve() else None
        if wanted == self._env_file:
            return
        if self._threads:
            raise InputError(
                "This run has another .env file than the one that the viewer is running. "
                f"Wait for that one, or use: tercet resume {run}"
            )
        if self._env_file:
            for name in set(os.environ) - self._environment:
                del os.environ[name]
        self._environment, self._env_file = set(os.environ), wanted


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

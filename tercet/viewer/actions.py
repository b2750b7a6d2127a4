"""What the page can do to a run. A resume goes through the command line's runner, in a process of its own."""

import os
import shlex
import shutil
import sys
import threading
from bisect import bisect_left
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
from tercet.runs.runner import EMPTY_FOLLOW_UP
from tercet.runs.views import view_of
from tercet.validation import Strict
from tercet.viewer.worker import Resumption, Worker

NEARBY = 30  # steps on either side of a turn that a fork may choose from
PATIENCE = 1.0  # seconds for which a request waits, so that a refusal comes back as its answer


class ActionBody(Strict):
    """The body of a request to resume, fork, stop or apply."""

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
        self._workers: dict[str, Worker] = {}
        self.failures: dict[str, str] = {}  # by run: what went wrong and was not recorded in the store

    def resume(self, run: Run, reply: str | None, settings: dict[str, Any]) -> None:
        """Go on, with an answer, a follow-up or other settings."""
        name = run["run"]
        if run["status"] == "done" and not (reply or "").strip():
            raise InputError(EMPTY_FOLLOW_UP)
        earlier = self._workers.get(name)
        if earlier and earlier.updated_before != run["updated"] and run["status"] != "running":
            earlier.over.wait()  # the store shows the run's new status a moment before its worker lets go
        with self._guard:
            self._workers = {other: self._workers[other] for other in self.running()}
            if name in self._workers:
                raise self._local.store.busy(name)
            self.failures.pop(name, None)
            job = Resumption(self._local.store.location, run, reply, settings, dict(os.environ))
            own = self._workers[name] = Worker(job, self.failures)
        own.ready.wait()
        own.started.wait(PATIENCE)
        if name in self.failures:
            raise InputError(self.failures.pop(name))

    def fork(self, run: Run, body: ActionBody) -> Run:
        if body.step is None:
            raise InputError("step is missing. Name the last step to keep.")
        settings = body.settings()  # first, so that bad ones leave no fork behind
        branch = self._local.fork(run, body.step)
        self.resume(branch, None, settings)
        return branch

    def apply(self, run: Run) -> dict[str, Any]:
        """Apply the change. Return what `tercet apply --json` prints, but with the reason for each conflict."""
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
    """Return the start of a command by which another shell finds this Tercet and this store. It has no password."""
    variables = {"TERCET_HOME": str(home())} if variable("TERCET_HOME") else {}
    has_password = "://" in store.location and ("password" in store.location or urlsplit(store.location).password)
    if store.location != str(home() / "runs.sqlite") and not has_password:
        variables["TERCET_DB"] = store.location
    own = Path(sys.executable).with_name("tercet")
    program = ["tercet"] if shutil.which("tercet") else [str(own)] if own.exists() else [sys.executable, "-m", "tercet"]
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(program)])


def fork_points(local: Local, run: Run, turn: int) -> ForkPoints:
    """Return the step at which the run first had this many turns, and the steps around it."""
    steps = local.steps(run)
    view, reader = view_of(run["workflow"]), local.reader(run)

    def turns_at(step: dict[str, Any]) -> int:
        place = {"thread_id": run["run"], "checkpoint_ns": "", "checkpoint_id": step["checkpoint"]}
        return len(view.turns(reader.get_state({"configurable": place}).values))

    if not steps:
        raise InputError(f"Run {run['run']} has no step yet.")
    # The first step only takes the input in.
    index = min(bisect_left(steps, turn, lo=1, key=turns_at), len(steps) - 1)
    nearby = steps[max(index - NEARBY, 0) : index + NEARBY]
    return {"steps": [{"step": each["step"], "nodes": each["nodes"]} for each in nearby], "step": steps[index]["step"]}

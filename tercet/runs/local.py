"""Runs in this process, on the shared store."""

import json
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphDrained
from langgraph.runtime import RunControl
from langgraph.types import Command, StateSnapshot

from tercet import compat, environment
from tercet.checkpoints import Run, RunBusy, Store
from tercet.checkpoints.records import Call
from tercet.errors import InputError, TercetError, redact
from tercet.files import home
from tercet.models import usage
from tercet.project import bases
from tercet.project.applying import forget_applied
from tercet.runs.runner import Job, Listener, Result, follow_up_input, lineages, result_of, token_event
from tercet.runtime.workflow import Compiled, Workflow
from tercet.specs import FOLLOW_UP, SPECS

log = logging.getLogger(__name__)


class Local:
    server_flag = ""

    def __init__(self, store: Store, trusted: bool = True) -> None:
        """A runner that is not `trusted` resumes a run without the privileges that it was started with."""
        self.store, self._trusted = store, trusted
        self._controls: set[RunControl] = set()
        self._stopped = False
        self._graphs: dict[str, Workflow] = {}
        self._building = threading.Lock()

    def runs(self) -> list[Run]:
        return self.store.runs()

    def find(self, reference: str) -> Run:
        return self.store.find(reference)

    def stop(self) -> None:
        """Stop every run at its next checkpoint."""
        self._stopped = True
        for control in list(self._controls):
            control.request_drain()

    @contextmanager
    def in_folder_of(self, run: Run) -> Iterator[None]:
        """Move the whole process to the folder where the run was started, and use that folder's `.env`."""
        folder = Path((self.store.options(run["run"]) or {}).get("folder", "."))
        if not os.access(folder, os.X_OK):  # the run is another machine's
            folder = Path()
        with environment.exported():
            own_home, named = str(home()), os.environ.get("TERCET_HOME")
            with chdir(folder):
                environment.use_own_file()
                os.environ["TERCET_HOME"] = own_home  # it may have been relative, or named by the other .env
                try:
                    yield
                finally:
                    os.environ.pop("TERCET_HOME", None)
                    os.environ.update({"TERCET_HOME": named} if named else {})

    def start(self, job: Job, run: str, listener: Listener | None) -> Result:
        if self.store.options(run) and self.store.get_tuple(_thread(run)):  # a batch that is restarted
            return self.resume(self.find(run), None, job.settings, listener)
        return self._drive(self.graph(job.workflow, job.options | job.settings), job.inputs, run, {}, listener)

    def resume(self, run: Run, reply: str | None, settings: dict[str, Any], listener: Listener | None) -> Result:
        if run["status"] == "running":
            raise self.store.busy(run["run"])
        if reply is None and run["status"] in ("done", "waiting"):
            return self.result(run)
        if reply is not None and run["status"] not in ("done", "waiting"):
            raise InputError(f"Run {run['run']} is not waiting for a reply. Resume it without --reply.")
        stored = self.store.options(run["run"]) or {}
        withheld = () if self._trusted else SPECS[run["workflow"]].privileges
        options = {key: value for key, value in stored.get("graph", {}).items() if key not in withheld}
        settings = stored.get("settings", {}) | settings
        graph = self.graph(run["workflow"], options | settings)
        given: Any = None
        tags = [FOLLOW_UP] if run["status"] == "done" else []
        if reply is not None and tags:
            given = follow_up_input(self, run, reply)
        elif reply is not None:  # by id, since parallel steps may each be asking. The result shows the last question
            given = Command(resume={self._snapshot(run).interrupts[-1].id: reply})
        result = self._drive(graph, given, run["run"], settings, listener, *tags)
        if settings and stored:
            self._keep_unsaved(run, stored, settings)
        return result

    def _keep_unsaved(self, run: Run, options: dict[str, Any], settings: dict[str, Any]) -> None:
        """Settings reach the state when a node ends. If none has, as in a fork of the last step, they wait here."""
        saved = self.store.plain_values(run["run"]).get("settings", {})
        unsaved = {key: value for key, value in settings.items() if saved.get(key) != value}
        if unsaved != options.get("settings", {}):
            self.store.describe(run["run"], run["task"], options | {"settings": unsaved})

    def result(self, run: Run) -> Result:
        snapshot = self._snapshot(run)
        values = self.reader(run).arguments.options.result(snapshot.values)
        result = result_of(run, values, snapshot.interrupts[-1].value if snapshot.interrupts else None)
        if run["status"] != "done":  # state lacks the calls of the node that was under way
            result["usage"] = usage.add(usage.NOTHING, usage.of_calls(self.calls(run)))
        return result

    def state(self, run: Run) -> dict[str, Any]:
        options, values = self.store.options(run["run"]) or {}, self._snapshot(run).values
        stored = options.get("graph", {})
        return {
            **values,
            "settings": values.get("settings", {}) | options.get("settings", {}),
            "status": run["status"],
            "company": stored.get("company", {}),
            "built_with_team": bool(stored.get("team")),
        }

    def calls(self, run: Run) -> list[Call]:
        return self.store.calls(run["run"])

    def steps(self, run: Run) -> list[dict[str, Any]]:
        """Return each checkpoint on the way to the latest, with the nodes that led to it."""
        root: RunnableConfig = {"configurable": {"thread_id": run["run"], "checkpoint_ns": ""}}
        saved = {each.checkpoint["id"]: each for each in self.store.list(root)}
        steps = []
        current = saved[max(saved)] if saved else None
        while current and current.parent_config:
            if parent := saved.get(current.parent_config["configurable"]["checkpoint_id"]):
                nodes = compat.next_nodes(parent.checkpoint) or ["input"]
                steps.append({"step": current.metadata["step"], "nodes": nodes, "checkpoint": current.checkpoint["id"]})
            current = parent
        return steps[::-1]

    def fork(self, run: Run, step: int) -> Run:
        steps = {each["step"]: each["checkpoint"] for each in self.steps(run)}
        if step not in steps:
            raise InputError(
                f"Run {run['run']} has no step {step}. `tercet show` lists steps 0 to {max(steps, default=0)}."
            )
        return self.find(self.store.fork(run["run"], steps[step]))

    def delete(self, run: Run) -> None:
        """Remove a run, and whatever only it and its forks need once they are all gone."""
        values, families = self.store.plain_values(run["run"]), lineages(self.runs())
        self.store.delete(run["run"])
        family = families.pop(run["run"])
        if family not in families.values():
            forget_applied(family)
        claims = values.get("claims") or {}
        builds = [other["run"] for other in self.runs() if claims and other["workflow"] == run["workflow"]]
        shared = {claim for other in builds for claim in self.store.plain_values(other).get("claims") or {}}
        for claim in claims.keys() - shared:
            bases.release(claims[claim], claim)

    def graph(self, workflow: str, arguments: dict[str, Any]) -> Workflow:
        key = json.dumps([workflow, arguments], default=id)
        with self._building:
            if key not in self._graphs:
                module = import_module(f"tercet.graphs.{SPECS[workflow].graph}")
                self._graphs[key] = module.build_graph(checkpointer=self.store, **arguments)
            return self._graphs[key]

    def reader(self, run: Run) -> Workflow:
        """Return a graph of the run's shape that imports none of the run's tools or callables."""
        stored = (self.store.options(run["run"]) or {}).get("graph", {})
        shaping = {key: stored[key] for key in SPECS[run["workflow"]].shaping if key in stored}
        return self.graph(run["workflow"], shaping)

    def _snapshot(self, run: Run) -> StateSnapshot:
        reader = self.reader(run)
        return reader.upgraded(Compiled.get_state(reader, _thread(run["run"])))

    def _drive(
        self, graph: Workflow, given: Any, run: str, settings: dict[str, Any], listener: Listener | None, *tags: str
    ) -> Result:
        modes = ["custom", "messages"] if listener else []
        failure, control = None, RunControl()
        self._controls.add(control)
        if self._stopped:
            control.request_drain()
        try:
            events = graph.stream(
                given,
                _thread(run) | {"tags": list(tags), "metadata": {"show_inner_calls": True}},
                context=settings,
                stream_mode=modes,
                subgraphs=bool(listener),
                control=control,
            )
            for _, mode, data in events:
                if listener:
                    listener(data if mode == "custom" else token_event(str(data[0].text), data[1]))
        except GraphDrained:
            pass
        except Exception as error:
            refused = isinstance(error, InputError) and FOLLOW_UP in tags and self.find(run)["status"] == "done"
            if (
                refused
                or isinstance(error, RunBusy)
                or environment.variable("TERCET_DEBUG")
                or not self.store.options(run)
            ):
                raise
            log.info("Run %s failed", run, exc_info=error)
            failure = str(error) if isinstance(error, TercetError) else redact(f"{type(error).__name__}: {error}")
        finally:
            self._controls.discard(control)
        found = self.find(run)
        if failure:
            found["status"], found["error"] = "error", failure
        return self.result(found)


def _thread(run: str) -> RunnableConfig:
    return {"configurable": {"thread_id": run}}

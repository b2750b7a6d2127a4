"""Runs on an Agent Protocol server, through LangGraph's own client."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import datetime
from threading import Event, Thread
from typing import Any, cast
from uuid import UUID

import httpx
from langchain_core.messages import AIMessage
from langgraph_sdk import get_sync_client

from tercet.checkpoints import Run
from tercet.checkpoints.records import Call
from tercet.environment import variable
from tercet.errors import InputError, TercetError
from tercet.models.settings import number
from tercet.models.usage import total_tokens
from tercet.runs.runner import Job, Listener, Result, follow_up_input, result_of, token_event
from tercet.specs import FOLLOW_UP, ONCE, SPECS
from tercet.teams.loading import load_team
from tercet.teams.stored import as_json

POLL = 2  # seconds
_STATUSES = {"busy": "running", "error": "error", "interrupted": "waiting"}
_COMMANDS = {spec.graph: spec.command for spec in SPECS.values()}


class Remote:
    def __init__(self, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise InputError("--server needs a URL that starts with http:// or https://.")
        self.url, self.server_flag = url, f" --server {url}"
        token = variable("TERCET_TOKEN")
        # With api_key=None the client does not send the user's LangSmith key along.
        self.client = get_sync_client(
            url=url, api_key=None, headers={"Authorization": f"Bearer {token}"} if token else {}
        )
        self._stopping = False

    def stop(self) -> None:
        """Stop watching. The server carries on."""
        self._stopping = True

    def in_folder_of(self, run: Run) -> AbstractContextManager[None]:
        return nullcontext()  # its tools run on the server

    def runs(self) -> list[Run]:
        threads: list[Any] = []
        with self._explained():
            while page := self.client.threads.search(limit=500, offset=len(threads)):
                threads += page
        found = [_listed(thread) for thread in threads if thread["metadata"].get("graph_id") in _COMMANDS]
        return sorted(found, key=lambda run: -run["created"])

    def find(self, reference: str) -> Run:
        try:
            run = str(UUID(reference))
        except ValueError:
            run = self._matching(reference)
        with self._explained():
            return _listed(self.client.threads.get(run), self.client.threads.get_state(run), bool(self._active(run)))

    def _matching(self, reference: str) -> str:
        """Return the id of the run that a prefix, or `last`, names."""
        runs = sorted(self.runs(), key=lambda run: run["updated"])
        found = runs[-1:] if reference == "last" else [run for run in runs if run["run"].startswith(reference)]
        if len(found) != 1:
            raise InputError(f"{len(found)} runs on the server match {reference!r}. `tercet runs` lists them.")
        return found[0]["run"]

    def state(self, run: Run) -> dict[str, Any]:
        with self._explained():
            return cast(dict[str, Any], self.client.threads.get_state(run["run"])["values"] or {})

    def result(self, run: Run) -> Result:
        with self._explained():
            state = self.client.threads.get_state(run["run"])
        return result_of(run, cast(dict[str, Any], state["values"] or {}), (_pause(state) or {}).get("value"))

    def calls(self, run: Run) -> list[Call]:
        """Return no calls, since a server does not show its journal."""
        return []

    def steps(self, run: Run) -> list[dict[str, Any]]:
        with self._explained():
            history = self.client.threads.get_history(run["run"], limit=1000)
        nodes = [(state["metadata"].get("step", 0) + 1, state["next"]) for state in reversed(history[1:])]
        return [
            {"step": step, "nodes": [name.replace("__start__", "input") for name in names]} for step, names in nodes
        ]

    def start(self, job: Job, run: str, listener: Listener | None) -> Result:
        spec = SPECS[job.workflow]
        refused = [flag for option, flag in spec.operators.items() if job.options.get(option) not in (None, "default")]
        if refused:
            raise InputError(f"{refused[0]} is the server operator's choice, and cannot be sent with --server.")
        inputs = dict(job.inputs)
        if "team" in job.options:
            inputs["team"] = as_json(load_team(job.options["team"]))
        with self._explained():
            metadata = {"graph_id": spec.graph, "task": inputs.get(spec.text, "")[:500]}
            self.client.threads.create(thread_id=run, metadata=metadata, if_exists="do_nothing")
        if (found := self.find(run))["status"] in ("done", "waiting"):
            return self.result(found)
        return self._drive(found, listener, input=inputs, context=job.settings)

    def resume(self, run: Run, reply: str | None, settings: dict[str, Any], listener: Listener | None) -> Result:
        if reply is None and run["status"] in ("done", "waiting"):
            return self.result(run)
        if reply is not None and run["status"] == "done":
            inputs = follow_up_input(self, run, reply)
            return self._drive(run, listener, FOLLOW_UP, input=inputs, context=settings)
        if reply is None or run["status"] == "running":
            # Aegra wants an input or a command. An update of nothing means "go on".
            return self._drive(run, listener, command={"update": {"stop_reason": ""}}, context=settings)
        with self._explained():
            pause = _pause(self.client.threads.get_state(run["run"]))
        if run["status"] != "waiting" or not pause:
            raise InputError(f"Run {run['run']} is not waiting for a reply. Resume it without --reply.")
        # By id, so that a reply which is sent twice cannot also answer the next question.
        return self._drive(run, listener, command={"resume": {pause["id"]: reply}}, context=settings)

    def _drive(self, run: Run, listener: Listener | None, tag: str = ONCE, **request: Any) -> Result:
        """Start the run unless it is under way, and wait for its end.

        The stream only feeds the progress display. It can break, or stay open for ever after a worker has died.
        """
        thread, ended, failures = run["run"], Event(), []
        with self._explained():
            if active := self._active(thread):
                events = self.client.runs.join_stream(thread, active[0])
            else:
                events = self.client.runs.stream(
                    thread,
                    SPECS[run["workflow"]].graph,
                    config={"tags": [tag]},
                    stream_mode=["custom", "messages-tuple"] if listener else ["custom"],
                    stream_subgraphs=True,
                    multitask_strategy="reject",
                    on_disconnect="continue",
                    **request,
                )
                try:
                    next(events, None)  # sends the request
                except httpx.HTTPStatusError as error:
                    if error.response.status_code != 409:  # someone else started it just now
                        raise

        def relay() -> None:
            with suppress(httpx.HTTPError):
                for event, data, *_ in events:
                    if event == "error":
                        failures.append(data.get("message"))
                    elif listener and event.startswith("custom"):
                        listener(data)
                    elif listener and event.startswith("messages"):
                        listener(token_event(str(AIMessage(data[0]["content"]).text), data[-1]))
            ended.set()

        Thread(target=relay, daemon=True).start()
        found = self._wait(thread, ended)
        if found["status"] == "error":
            with suppress(httpx.HTTPError):
                latest = cast(dict[str, Any], self.client.runs.list(thread, limit=1)[0])
                found["error"] = latest.get("error_message") or next(iter(failures), found["error"])
        return self.result(found)

    def _wait(self, thread: str, ended: Event) -> Run:
        patience = number("TERCET_RECONNECT", 60)
        deadline = time.monotonic() + patience
        while True:
            streaming = not ended.wait(POLL)
            try:
                with self._explained():
                    busy = self._active(thread)
                if not busy or self._stopping:
                    ended.wait(POLL * streaming)  # for the last of the progress
                    return self.find(thread)
                deadline = time.monotonic() + patience
            except TercetError:
                if time.monotonic() > deadline or self._stopping:
                    raise
            time.sleep(0 if streaming else POLL / 2)

    def _active(self, thread: str) -> list[str]:
        return [run["run_id"] for run in self.client.runs.list(thread) if run["status"] in ("pending", "running")]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            if status in (401, 403):
                raise TercetError(
                    f"{self.url} refused the request. Set TERCET_TOKEN to a token that it accepts."
                ) from None
            kind = InputError if status in (404, 422) else TercetError
            raise kind(f"{self.url} answered {status}: {error.response.text[:300]}") from None
        except httpx.TransportError as error:
            raise TercetError(f"Cannot reach {self.url} ({error}). A run that it has started is not lost.") from None


def _pause(state: Any) -> dict[str, Any] | None:
    pauses = state.get("interrupts") or [
        pause for task in state.get("tasks") or [] for pause in task.get("interrupts") or []
    ]
    return pauses[-1] if pauses else None


def _unfinished_status(thread: Any, state: Any) -> str:
    """Without the thread's `state`, a spent budget cannot be told from a question."""
    if state is None:
        return _STATUSES.get(thread["status"], "interrupted" if thread.get("values") else "done")
    if thread["status"] == "error":
        return "error"
    if not (pause := _pause(state)):
        return "interrupted"
    is_budget = isinstance(pause["value"], dict) and pause["value"].get("kind") == "budget"  # a tool's may be any value
    return "stopped" if is_budget else "waiting"


def _listed(thread: Any, state: Any = None, active: bool = False) -> Run:
    values = (state or thread).get("values") or {}
    status = "running" if active else "done" if values.get("stop_reason") else _unfinished_status(thread, state)
    spent = values.get("usage") or {}
    errors = [task["error"] for task in (state or {}).get("tasks") or [] if task.get("error")]
    return {
        "run": thread["thread_id"],
        "workflow": _COMMANDS[thread["metadata"]["graph_id"]],
        "task": thread["metadata"].get("task") or values.get("task") or values.get("question") or "",
        "status": status,
        "phase": next(iter((state or {}).get("next") or []), ""),
        "calls": spent.get("calls", 0),
        "tokens": total_tokens(spent),
        "verdict": values.get("verdict") or None,
        "error": str(errors[0]) if errors else "The run failed on the server." if status == "error" else None,
        "forked_from": None,
        "created": datetime.fromisoformat(thread["created_at"]).timestamp(),
        "updated": datetime.fromisoformat(thread["updated_at"]).timestamp(),
    }

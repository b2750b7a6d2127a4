"""One node's dealings with its run: the settings in force, the budget, and work that must happen only once."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, TypeVar

from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.errors import GraphInterrupt
from langgraph.runtime import Runtime
from langgraph.types import interrupt

from tercet.models import usage
from tercet.models.endpoint import Endpoint
from tercet.models.messages import Message
from tercet.models.settings import chosen
from tercet.models.usage import Usage
from tercet.runtime import journal

T = TypeVar("T")
BUDGETS = ("max_calls", "max_tokens")


@dataclass
class Superstep:
    """What the parallel nodes of one superstep share."""

    checkpoint_id: str
    records: dict[str, journal.Record]
    in_flight: int = 0
    paused: bool = False


@dataclass
class Invocation:
    """What lasts for one `invoke` or `stream` of a workflow. Nodes receive it as their runtime context."""

    built: dict[str, Any]  # the settings given to build_graph
    overrides: dict[str, Any]  # the settings given to this invocation
    objects: Mapping[str, BaseChatModel]
    allow: Sequence[str]
    saver: BaseCheckpointSaver[Any] | None
    parent: "Ledger | None" = None  # the node that uses this workflow as a tool
    report: Callable[[str, Usage], None] = lambda phase, spent: None
    lock: threading.RLock = field(default_factory=threading.RLock)
    superstep: Superstep | None = None
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    last_prompts: dict[str, tuple[str, Sequence[Message]]] = field(default_factory=dict)
    shared: dict[str, Any] = field(default_factory=dict)  # for a workflow's own nodes


class Ledger:
    def __init__(self, state: Mapping[str, Any], runtime: Runtime[Invocation], phase: str) -> None:
        assert runtime.execution_info
        self.run = runtime.context
        self.phase = phase
        self.about: str = self.run.parent.about if self.run.parent else ""  # the step or message that calls are for
        self.emit = runtime.stream_writer
        self.run_id = str(runtime.execution_info.thread_id or "")
        self.spent: Usage = {}  # by this node
        self._task = runtime.execution_info
        self._stored: dict[str, Any] = state.get("settings") or {}
        self._before: Usage = state.get("usage") or usage.NOTHING
        self._seen: Counter[str] = Counter()

    @property
    def settings(self) -> dict[str, Any]:
        """The run's stored settings, under those that this invocation overrides explicitly."""
        if self.run.parent:
            return self.run.parent.settings
        earlier = self._stored.get("built", {})
        changed = {key: value for key, value in self.run.built.items() if earlier.get(key) != value}
        return {**self._stored, **changed, **self.run.overrides, "built": earlier | changed}

    def once(self, label: str, action: Callable[[], T]) -> T:
        """The result of `action`, which must be plain JSON. After a resume it comes from the record."""
        key = self.key(label)
        if (record := self.recall(key)) is None:
            outer, self.spent = self.spent, {}
            try:
                record = {"id": key, "result": action(), "usage": self.spent}
            finally:
                self.spent = outer
            self.remember(record)
        self.spent = usage.add(self.spent, record["usage"])
        result: T = record["result"]
        return result

    def delegate(self, workflow: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        """Run another workflow within this node, on this run's models and budget. Call it inside `once`."""
        result: dict[str, Any] = workflow.invoke(inputs, context=self)
        self.spent = usage.add(self.spent, result["usage"])
        return result

    def key(self, *parts: str) -> str:
        """Names a piece of this node's work by its content, and by how often the node has asked for the same."""
        digest = blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
        self._seen[digest] += 1
        return blake2b(f"{self._task.task_id} {digest} {self._seen[digest]}".encode(), digest_size=16).hexdigest()

    def recall(self, key: str) -> journal.Record | None:
        return self._superstep().records.get(key)

    def remember(self, record: journal.Record) -> None:
        if self.run.saver:
            journal.write(self.run.saver, self._checkpoint(), record)
        with self.run.lock:
            self._superstep().records[record["id"]] = record

    def total(self) -> Usage:
        """All that the run has spent, including this superstep and any workflow that this one serves."""
        total = usage.add(self._before, self.run.parent.total() if self.run.parent else {})
        with self.run.lock:
            for record in self._superstep().records.values():
                total = usage.add(total, usage.of_call(record) if "prompt" in record else record["usage"])
        return total

    def model_calls(self) -> list[journal.Record]:
        """Every recorded call of the run so far."""
        history = list(self.run.saver.list({"configurable": {"thread_id": self.run_id}})) if self.run.saver else []
        writes = (write for saved in history for write in saved.pending_writes or [])
        return journal.model_calls(value for _, channel, value in writes if channel == journal.CHANNEL)

    @contextmanager
    def within_budget(self) -> Iterator[None]:
        """Reserve one call, pausing the run first if its budget is spent."""
        step = self._superstep()
        with self.run.lock:
            while limit := self._limit_reached(step):
                if step.paused:
                    raise GraphInterrupt(())  # a parallel step is already asking, and one question is enough
                step.paused = True
                budgets = {name: self.settings.get(name) for name in BUDGETS}
                answer = interrupt({"kind": "budget", "limit": limit, **budgets, "usage": self.total()})
                step.paused = False
                self._raise_budget(answer if isinstance(answer, dict) else {limit: answer})
            step.in_flight += 1
        try:
            yield
        finally:
            with self.run.lock:
                step.in_flight -= 1

    def _limit_reached(self, step: Superstep) -> str | None:
        settings = self.settings
        if not any(name in settings for name in BUDGETS):
            return None
        total = self.total()
        used = {"max_calls": total["calls"] + step.in_flight, "max_tokens": usage.total_tokens(total)}
        return next((name for name in BUDGETS if name in settings and used[name] >= settings[name]), None)

    def _raise_budget(self, answer: dict[str, Any]) -> None:
        if self.run.parent:
            return self.run.parent._raise_budget(answer)
        # An answer is replayed whenever the node runs again, so one that is no use must not raise an error.
        for name, value in chosen({k: v for k, v in answer.items() if k in BUDGETS and str(v).isdecimal()}).items():
            self.run.overrides[name] = max(value, self.settings.get(name, 0))
        return None

    def _superstep(self) -> Superstep:
        with self.run.lock:
            if self.run.superstep is None or self.run.superstep.checkpoint_id != self._task.checkpoint_id:
                # Only the checkpoint that an invocation starts from can hold records that it did not write itself.
                resumed = self.run.superstep is None and self.run.saver
                records = journal.read(resumed, self._checkpoint()) if resumed else {}
                self.run.superstep = Superstep(self._task.checkpoint_id, records)
            return self.run.superstep

    def _checkpoint(self) -> RunnableConfig:
        namespace = self._task.checkpoint_ns.rpartition("|")[0]
        return {
            "configurable": {
                "thread_id": self.run_id,
                "checkpoint_ns": namespace,
                "checkpoint_id": self._task.checkpoint_id,
            }
        }

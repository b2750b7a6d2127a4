"""One node's dealings with its run: the settings in force, the budget, and work that must happen only once."""

from asyncio import AbstractEventLoop
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from hashlib import blake2b
from typing import Any, TypeVar, cast

from langchain_core.runnables import RunnableConfig
from langgraph.runtime import Runtime

from tercet.models import usage
from tercet.models.usage import Usage
from tercet.runtime import journal
from tercet.runtime.budget import BUDGETS
from tercet.runtime.invocation import Invocation
from tercet.runtime.records import FORMAT, Call, Record, Work

T = TypeVar("T")
CURRENT: ContextVar["Ledger | None"] = ContextVar("tercet_node", default=None)  # the node whose code is running


class Ledger:
    def __init__(self, state: Mapping[str, Any], runtime: Runtime[Invocation], phase: str) -> None:
        assert runtime.execution_info
        self.run = runtime.context
        self.shared = self.run.shared
        self.closing = self.run.closing
        self.context = self.run.context
        self.loop: AbstractEventLoop | None = None  # under `ainvoke`, the loop that the graph runs on
        self.phase = phase
        self.emit = runtime.stream_writer
        self.run_id = str(runtime.execution_info.thread_id or "")
        self._outer = CURRENT.get()  # the node that this one's graph runs inside
        self.about: str = self._outer.about if self._outer else ""  # the step or message that calls are for
        self._task = runtime.execution_info
        self._stored: dict[str, Any] = state.get("settings") or {}
        self._seen: Counter[str] = Counter()
        self._own_calls: list[Call] = []  # made or replayed
        self._inner_calls: list[Call] = []  # made by the graphs that it runs
        self._replayed_work: list[Work] = []

    @property
    def settings(self) -> dict[str, Any]:
        """The run's stored settings, under those that this invocation overrides explicitly."""
        earlier = self._stored.get("built", {})
        changed = {key: value for key, value in self.run.built.items() if earlier.get(key) != value}
        settings = {**self._stored, **changed, **self.run.overrides, "built": earlier | changed}
        if self.run.parent:
            outer = self.run.parent.settings
            own = self.run.built | self.run.overrides
            if "model" not in own:
                settings |= {**outer, **own, "built": settings["built"]}
            settings |= {name: outer[name] for name in (*BUDGETS, "prices") if name in outer}
        return settings | self.run.account.raised

    def once(self, label: str, action: Callable[[], T]) -> T:
        """The result of `action`, which must be plain JSON. After a resume it comes from the record.

        Several threads may use it at once, each with a label of its own.
        """
        key = self.key(label)
        record = cast(Work | None, self._page().records.get(key))
        if record is None:
            before = len(self._own_calls)
            result = action()
            self._remember({"id": key, "result": result, "usage": usage.of_calls(self._own_calls[before:])})
            return result
        self._replayed_work.append(record)
        return cast(T, record["result"])

    def delegate(self, workflow: Any, inputs: dict[str, Any]) -> dict[str, Any]:
        """Run another workflow within this node, on this run's models and in its folders. Call it inside `once`."""
        result: dict[str, Any] = workflow.invoke(inputs, context=self)
        return result

    def key(self, *parts: str) -> str:
        """Names a piece of this node's work by its content, and by how often the node has asked for the same."""
        digest = blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
        with self.run.lock:
            self._seen[digest] += 1
            count = self._seen[digest]
        return blake2b(f"{self._task.task_id} {digest} {count}".encode(), digest_size=16).hexdigest()

    def recall(self, key: str, agent: str) -> Call | None:
        """The call that this node made before the run was resumed."""
        with self.run.lock:
            call = self._page().claim(key, (self.phase, agent, self.about))
        if call:
            self._own_calls.append(call)
        return call

    def _remember(self, record: Record) -> None:
        if self.run.saver:
            journal.write(self.run.saver, self._checkpoint(), record)
        self._page().records[record["id"]] = record

    def pay(self, call: Call) -> None:
        """Record a call that was just made, and charge it to the run and to every node that this one runs inside."""
        call["format"] = FORMAT
        self.run.account.book(call)
        self._remember(call)
        self._own_calls.append(call)
        outer = self._outer
        while outer:
            outer._inner_calls.append(call)
            outer = outer._outer

    def within_budget(self, key: str) -> AbstractContextManager[None]:
        """Reserve one call, pausing the run first if its budget is spent."""
        return self.run.account.reserve(key, lambda: self.settings)

    def total(self) -> Usage:
        """All that the run has spent."""
        return self.run.account.total

    def bill(self) -> Usage:
        """What this node has spent, with the graphs that it ran."""
        total = usage.of_calls(self._own_calls + self._inner_calls)
        for work in self._replayed_work:
            total = usage.add(total, work["usage"])
        return usage.add(total, self.run.account.spent_beneath(self._task.checkpoint_ns))

    def model_calls(self) -> list[Call]:
        """Every recorded call of the run so far."""
        return journal.calls_of(self.run.saver, self.run_id) if self.run.saver else []

    def _page(self) -> journal.Page:
        checkpoint = self._checkpoint()
        namespace = checkpoint["configurable"]["checkpoint_ns"]
        with self.run.lock:
            page = self.run.pages.get(namespace)
            # Only the checkpoint that a graph starts from can hold records that this invocation did not write.
            if page is None and self.run.saver:
                page = journal.read(self.run.saver, checkpoint)
            elif page is None or page.checkpoint_id != self._task.checkpoint_id:
                page = journal.Page(self._task.checkpoint_id)
            self.run.pages[namespace] = page
            return page

    def _checkpoint(self) -> RunnableConfig:
        namespace = self._task.checkpoint_ns.rpartition("|")[0]
        return {
            "configurable": {
                "thread_id": self.run_id,
                "checkpoint_ns": namespace,
                "checkpoint_id": self._task.checkpoint_id,
            }
        }

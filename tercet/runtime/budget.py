"""The budget: one account for a whole run, shared by its parallel nodes, its subgraphs and its inner workflows."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from weakref import WeakValueDictionary

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt, interrupt

from tercet import compat
from tercet.checkpoints.records import Call
from tercet.models import usage
from tercet.models.usage import Usage
from tercet.runtime.journal import Saver, calls_of

BUDGETS = ("max_calls", "max_tokens")
# Whichever parallel step asks, the question has this id. LangGraph keeps an earlier asker's, and would count two.
QUESTION = "b0d6e7" + "0" * 26


class Account:
    def __init__(self, before: Usage, recorded: Callable[[], Sequence[Call]] | None) -> None:
        """`recorded` reads the calls that the run has paid for and that `before` does not count."""
        self.total = usage.add(usage.NOTHING, before)
        self.raised: dict[str, int] = {}  # budgets, as the answers to its pauses set them
        self._recorded = recorded
        self._counted: set[str] = set()
        self._in_subgraphs: dict[str, Usage] = {}  # the recorded calls, by namespace
        self._in_flight: set[str] = set()
        self._answered = False
        self._paused = False
        self._lock = threading.RLock()

    def catch_up(self) -> None:
        with self._lock:
            recorded = self._recorded() if self._recorded else []
            self._recorded = None
            for call in recorded:
                namespace = call["namespace"]
                if namespace and call["id"] not in self._counted:
                    self._in_subgraphs[namespace] = usage.add(
                        self._in_subgraphs.get(namespace, {}), usage.of_call(call)
                    )
                self.book(call)

    def book(self, call: Call) -> None:
        with self._lock:
            self._in_flight.discard(call["id"])
            if call["id"] not in self._counted:
                self._counted.add(call["id"])
                self.total = usage.add(self.total, usage.of_call(call))

    def spent_beneath(self, task: str) -> Usage:
        """What a task's subgraphs had spent before the run was resumed."""
        total: Usage = {}
        with self._lock:
            for namespace, spent in self._in_subgraphs.items():
                if f"{namespace}|".startswith(f"{task}|"):
                    total = usage.add(total, spent)
        return total

    @contextmanager
    def reserve(self, key: str, settings: Callable[[], Mapping[str, Any]]) -> Iterator[None]:
        """Hold a place for one call, pausing the run first if its budget is spent."""
        with self._lock:
            while limit := self._limit_reached(settings()):
                self._ask_for_more(limit, settings())
            self._in_flight.add(key)
        try:
            yield
        finally:
            with self._lock:
                self._in_flight.discard(key)

    def _limit_reached(self, settings: Mapping[str, Any]) -> str | None:
        budgets = [name for name in BUDGETS if name in settings]
        if budgets:
            self.catch_up()
        used = {"max_calls": self.total["calls"] + len(self._in_flight), "max_tokens": usage.total_tokens(self.total)}
        return next((name for name in budgets if used[name] >= settings[name]), None)

    def _ask_for_more(self, limit: str, settings: Mapping[str, Any]) -> None:
        budgets = {name: settings.get(name) for name in BUDGETS}
        question = {"kind": "budget", "limit": limit, **budgets, "usage": self.total}
        by_id = None if self._answered else compat.answer_to(QUESTION)
        self._answered = True
        try:
            answer = interrupt(question) if by_id is None else by_id
        except GraphInterrupt:
            if self._paused:
                raise GraphInterrupt(()) from None  # a parallel step is already asking, and one question is enough
            self._paused = True
            raise GraphInterrupt((Interrupt(question, QUESTION),)) from None
        # An answer is replayed whenever the node runs again, so one that is no use must not raise an error.
        answers = answer if isinstance(answer, dict) else {limit: answer}
        for name in BUDGETS:
            if str(answers.get(name)).isdecimal():
                self.raised[name] = max(int(answers[name]), settings.get(name, 0))


def own_account(saver: Saver, config: RunnableConfig, goes_on: bool) -> Account:
    """The account of a workflow that is the whole run. State counts the calls of every finished superstep."""
    saved = saver.get_tuple(config) if saver and goes_on else None
    if saver is None or saved is None:
        return Account({}, None)
    start = saved.checkpoint["id"]

    def under_way() -> list[Call]:
        calls = calls_of(saver, str(config["configurable"]["thread_id"]))
        return [
            call for call in calls if call["checkpoint"] == start or (call["namespace"] and call["checkpoint"] > start)
        ]

    account = Account(saved.checkpoint["channel_values"].get("usage", {}), under_way)
    account.catch_up()
    return account


_enclosing: WeakValueDictionary[tuple[int, str], Account] = WeakValueDictionary()
_finding = threading.Lock()


def enclosing_account(saver: Saver, config: RunnableConfig, control: object) -> Account:
    """The account of the workflows inside someone else's graph, whose `control` is one object for an invocation."""
    run = str(config["configurable"].get("thread_id", ""))

    def since_input() -> list[Call]:
        assert saver
        root: RunnableConfig = {"configurable": {"thread_id": run, "checkpoint_ns": ""}}
        inputs = [saved.checkpoint["id"] for saved in saver.list(root, filter={"source": "input"}, limit=1)]
        return [call for call in calls_of(saver, run) if call["checkpoint"] > max(inputs, default="")]

    with _finding:
        account = _enclosing.setdefault((id(control), run), Account({}, since_input if saver else None))
    if compat.parent_is_resuming(config):
        account.catch_up()
    return account

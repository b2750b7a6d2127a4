"""The journal: each finished call is saved at once, as a pending write on the checkpoint that its node started from.

Any LangGraph saver stores those, so a node that runs again after a crash finds its finished calls, and the same
records are the run's log. `@task` would also keep results, but it saves them in the background, where a crash at the
start of the next call loses them, and it replays them by position rather than by prompt.
"""

import threading
from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from typing import Any, TypeVar, cast
from uuid import UUID

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.runtime import ExecutionInfo

from tercet.checkpoints import migrations
from tercet.checkpoints.records import CHANNEL, FORMAT, Action, Call, Record, model_calls
from tercet.checkpoints.store import Store
from tercet.models import usage
from tercet.models.usage import Usage

T = TypeVar("T")
Saver = BaseCheckpointSaver[Any] | None


class Journal:
    """The records that one invocation reads and writes."""

    def __init__(self, saver: Saver) -> None:
        self.saver = saver
        self.lock = threading.RLock()
        self.earlier = migrations.EarlierRecords()
        self._latest: dict[str, tuple[str, dict[str, Record]]] = {}  # for each namespace, a checkpoint and its records

    def records(self, task: ExecutionInfo) -> dict[str, Record]:
        """The records on the task's checkpoint, by id. The nodes of one superstep share them."""
        namespace = _namespace(task)
        with self.lock:
            if namespace not in self._latest:
                # Only the checkpoint that a graph starts from can hold records that this invocation did not write.
                saved = self.saver.get_tuple(_checkpoint(task)) if self.saver else None
                writes = (saved.pending_writes if saved else None) or []
                found = [value for _, channel, value in writes if channel == CHANNEL]
                self._latest[namespace] = task.checkpoint_id, self.earlier.add(task.checkpoint_id, found)
            elif self._latest[namespace][0] != task.checkpoint_id:
                self._latest[namespace] = task.checkpoint_id, {}
            return self._latest[namespace][1]

    def write(self, task: ExecutionInfo, record: Record) -> None:
        record["format"] = FORMAT
        if self.saver:
            self.saver.put_writes(_checkpoint(task), [(CHANNEL, record)], str(UUID(record["id"])))
        self.records(task)[record["id"]] = record


class NodeJournal:
    """One node's part of the journal: it names the node's work, replays what is recorded, and adds up the cost."""

    def __init__(self, journal: Journal, task: ExecutionInfo, outer: "NodeJournal | None") -> None:
        """`outer` belongs to the node that this one's graph runs inside."""
        self._journal, self._task, self._outer = journal, task, outer
        self._seen: Counter[str] = Counter()
        self._own_calls: list[Call] = []  # made or replayed
        self._inner_calls: list[Call] = []  # made by the graphs that it runs
        self._replayed_actions: list[Action] = []
        journal.records(task)
        journal.earlier.enter(task.checkpoint_id, task.task_id)

    def key(self, *parts: str) -> str:
        """Name a piece of this node's work by its content, and by how often the node has asked for the same."""
        return _key(self._task.task_id, self._counted(*parts))

    def replay(self, key: str, phase: str, agent: str, about: str) -> Call | None:
        """The call that this node made before the run was resumed, if there is one."""
        with self._journal.lock:
            recorded = cast(Call | None, self._journal.records(self._task).get(key))
            call = self._journal.earlier.claim_call(recorded, self._task.checkpoint_id, (phase, agent, about))
        if call:
            self._own_calls.append(call)
        return call

    def record(self, call: Call) -> None:
        """Save a call that was just made, and charge it to this node and to every node that this one runs inside."""
        self._journal.write(self._task, call)
        self._own_calls.append(call)
        outer = self._outer
        while outer:
            outer._inner_calls.append(call)
            outer = outer._outer

    def once(self, label: str, action: Callable[[], T]) -> T:
        name = self._counted(label)
        key = _key(self._task.task_id, name)
        with self._journal.lock:
            recorded = cast(Action | None, self._journal.records(self._task).get(key))
            recorded = self._journal.earlier.claim_action(recorded, self._task.checkpoint_id, lambda id: _key(id, name))
        if recorded:
            self._replayed_actions.append(recorded)
            return cast(T, recorded["result"])
        before = len(self._own_calls)
        result = action()
        self._journal.write(self._task, Action(id=key, result=result, usage=usage.of_calls(self._own_calls[before:])))
        return result

    def spent(self) -> Usage:
        """What this node has spent, with the graphs that it ran."""
        total = usage.of_calls(self._own_calls + self._inner_calls)
        for action in self._replayed_actions:
            total = usage.add(total, action["usage"])
        return total

    def _counted(self, *parts: str) -> str:
        digest = blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
        with self._journal.lock:
            self._seen[digest] += 1
            return f"{digest} {self._seen[digest]}"


def calls_of(saver: Saver, run: str) -> list[Call]:
    """Every model call of a run and its subgraphs, oldest first, each with its checkpoint and namespace."""
    if isinstance(saver, Store):
        return saver.calls(run)
    records = []
    for saved in list(saver.list({"configurable": {"thread_id": run}})) if saver else []:
        place = {"checkpoint": saved.checkpoint["id"], "namespace": saved.config["configurable"]["checkpoint_ns"]}
        records += [value | place for _, channel, value in saved.pending_writes or [] if channel == CHANNEL]
    return model_calls(records)


def _key(task_id: str, name: str) -> str:
    return blake2b(f"{task_id} {name}".encode(), digest_size=16).hexdigest()


def _namespace(task: ExecutionInfo) -> str:
    return task.checkpoint_ns.rpartition("|")[0]


def _checkpoint(task: ExecutionInfo) -> RunnableConfig:
    place = {"checkpoint_ns": _namespace(task), "checkpoint_id": task.checkpoint_id}
    return {"configurable": {"thread_id": str(task.thread_id or ""), **place}}

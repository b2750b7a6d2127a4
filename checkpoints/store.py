"""A LangGraph saver that also lists its runs, and gives each one owner at a time."""

import asyncio
import builtins
import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.errors import GraphDrained

from tercet import compat
from tercet.checkpoints.listing import Listing
from tercet.checkpoints.records import CHANNEL, Call, model_calls
from tercet.errors import InputError, TercetError, redact
from tercet.models.usage import Usage, total_tokens
from tercet.specs import spec_of


class Store(Listing, BaseCheckpointSaver[str]):
    """Pass it to `build_graph` as the checkpointer. Its runs then show in `tercet runs`, and have one owner each."""

    # For each of the saver's tables: its columns besides thread_id, and which rows a fork copies.
    _tables: ClassVar[dict[str, tuple[str, str]]]
    _calls_query: ClassVar[str]

    def delete(self, run: str) -> None:
        """Remove a run, and free its space."""
        with self._lock(run):
            tables = ("tercet_runs", "tercet_options", "tercet_live")
            self._transaction([(f"DELETE FROM {table} WHERE run = ?", [run]) for table in tables])
            self.delete_thread(run)

    # The rest serves Tercet's own graphs and commands.

    def fork(self, run: str, checkpoint_id: str) -> str:
        """Copy a run up to a checkpoint, whole or not at all, and give the copy's id. Checkpoint ids sort by time."""
        copy, now = str(uuid4()), time.time()
        statements: builtins.list[tuple[str, Sequence[Any]]] = []
        for table, (columns, condition) in self._tables.items():
            query = f"INSERT INTO {table} (thread_id, {columns}) SELECT ?, {columns} FROM {table} WHERE thread_id = ?"
            statements.append((f"{query} AND {condition}", [copy, run, *[checkpoint_id] * condition.count("?")]))
        statements.append(
            ("INSERT INTO tercet_options SELECT ?, options FROM tercet_options WHERE run = ?", [copy, run])
        )
        listed = (
            "INSERT INTO tercet_runs (run, workflow, task, status, forked_from, created, updated) "
            "SELECT ?, workflow, task, 'interrupted', run, ?, ? FROM tercet_runs WHERE run = ?"
        )
        self._transaction([*statements, (listed, [copy, now, now, run])])
        return copy

    def parent_state(self, run: str) -> dict[str, Any] | None:
        """The plain values of the run that this one was forked from. None if it is no fork."""
        rows = self._sql("SELECT forked_from FROM tercet_runs WHERE run = ? AND forked_from IS NOT NULL", run)
        return self.plain_values(rows[0][0]) if rows else None

    def plain_values(self, run: str) -> dict[str, Any]:
        """The latest state, without the fields that store only their changes."""
        saved = self.get_tuple({"configurable": {"thread_id": run}})
        return saved.checkpoint["channel_values"] if saved else {}

    def calls(self, run: str) -> builtins.list[Call]:
        """The run's model calls, oldest first, each with the checkpoint that it was made from."""
        rows = self._sql(self._calls_query, run, CHANNEL)
        records = [
            {**self.serde.loads_typed((kind, blob)), "checkpoint": at, "namespace": namespace}
            for at, namespace, kind, blob in rows
        ]
        return model_calls(records)

    def describe(self, run: str, task: str, options: dict[str, Any]) -> None:
        """Store a run's options, and its task unless it has one."""
        upsert = "INSERT INTO tercet_options VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET options = excluded.options"
        self._sql(upsert, run, json.dumps(options))
        self._sql("UPDATE tercet_runs SET task = ? WHERE run = ? AND task = ''", task, run)

    def report(self, run: str, phase: str, spent: Usage) -> None:
        """Show a run's progress in the list of runs."""
        self._update(run, phase=phase, calls=spent["calls"], tokens=total_tokens(spent))

    @contextmanager
    def own(self, run: str, workflow: str) -> Iterator[None]:
        """Hold the run's lock, and on leaving record how the run stands."""
        with self._lock(run):
            now, workflow = time.time(), spec_of(workflow).command
            (kind,), *_ = self._sql(
                "INSERT INTO tercet_runs (run, workflow, status, created, updated) VALUES (?, ?, 'running', ?, ?) "
                "ON CONFLICT (run) DO UPDATE SET run = excluded.run RETURNING workflow",
                *(run, workflow, now, now),
            )
            if kind != workflow:
                raise InputError(f"Run {run} belongs to the {kind} workflow. Use a new thread for {workflow}.")
            self._update(run, status="running", error=None)
            self._sql("DELETE FROM tercet_live WHERE run = ?", run)
            try:
                yield
            except BaseException as error:
                failed = isinstance(error, Exception) and not isinstance(error, GraphDrained)
                with suppress(TercetError):  # the store may itself be what failed
                    self._settle(run, redact(str(error)) or type(error).__name__ if failed else None)
                raise
            self._settle(run, None)

    def _settle(self, run: str, error: str | None) -> None:
        self._sql("DELETE FROM tercet_live WHERE run = ?", run)
        saved = self.get_tuple({"configurable": {"thread_id": run}})
        if saved is None:
            self._sql("DELETE FROM tercet_runs WHERE run = ?", run)
            return
        values = saved.checkpoint["channel_values"]
        pauses = [pause for _, key, value in saved.pending_writes or [] if key == compat.INTERRUPT for pause in value]
        status = "done" if values.get("stop_reason") else "error" if error else "interrupted"
        if pauses and not error:
            asks = pauses[-1].value  # a tool's own interrupt may be any value
            status = "stopped" if isinstance(asks, dict) and asks.get("kind") == "budget" else "waiting"
        if status == "done":
            self._update(run, calls=values["usage"]["calls"], tokens=total_tokens(values["usage"]))
        self._update(run, status=status, error=error, verdict=values.get("verdict") or None)

    def _update(self, run: str, **columns: Any) -> None:
        columns["updated"] = time.time()
        self._sql(f"UPDATE tercet_runs SET {' = ?, '.join(columns)} = ? WHERE run = ?", *columns.values(), run)

    # One saver serves `invoke` and `ainvoke`, and has nothing that must be closed inside an event loop.

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config: RunnableConfig | None, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(lambda: [*self.list(config, **kwargs)]):
            yield saved

    async def aput(self, config: RunnableConfig, checkpoint: Any, metadata: Any, new_versions: Any) -> RunnableConfig:
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def aget_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, config=config, channels=channels)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete, str(thread_id))

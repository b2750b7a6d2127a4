"""The list of runs and the one-owner rule, the same on SQLite and Postgres."""

import asyncio
import builtins
import json
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any, ClassVar, Self, TypedDict, cast
from uuid import uuid4

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.errors import GraphDrained

from tercet.errors import InputError, TercetError, redact
from tercet.models.usage import Usage, total_tokens
from tercet.runtime.records import CHANNEL, FORMAT, Call
from tercet.runtime.specs import spec_of

_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS tercet_runs (
        run TEXT PRIMARY KEY, workflow TEXT NOT NULL, task TEXT NOT NULL DEFAULT '', status TEXT NOT NULL,
        phase TEXT NOT NULL DEFAULT '', calls BIGINT NOT NULL DEFAULT 0, tokens BIGINT NOT NULL DEFAULT 0,
        verdict TEXT, error TEXT, forked_from TEXT, created DOUBLE PRECISION NOT NULL,
        updated DOUBLE PRECISION NOT NULL)""",
    # Apart from the list, which stays small and quick to read.
    "CREATE TABLE IF NOT EXISTS tercet_options (run TEXT PRIMARY KEY, options TEXT NOT NULL)",
)


class Run(TypedDict):
    run: str
    workflow: str
    task: str
    status: str
    phase: str
    calls: int
    tokens: int
    verdict: str | None
    error: str | None
    forked_from: str | None
    created: float
    updated: float


class RunBusy(TercetError):
    """The run has another owner."""


class Store(BaseCheckpointSaver[str]):
    """Pass it to `build_graph` as the checkpointer. Its runs then show in `tercet runs`, and have one owner each."""

    # For each of the saver's tables: its columns besides thread_id, and which rows a fork copies.
    _tables: ClassVar[dict[str, tuple[str, str]]]
    _calls_query: ClassVar[str]

    def runs(self) -> builtins.list[Run]:
        """Every run, newest first."""
        return self._runs("")

    def find(self, reference: str) -> Run:
        """The run with this id or unique prefix, or for `last` the one most recently worked on."""
        if reference.lower() == "last":
            found = self._runs("WHERE updated = (SELECT max(updated) FROM tercet_runs)")[:1]
        else:
            prefix = "WHERE lower(substr(run, 1, ?)) = ?"
            found = self._runs("WHERE run = ?", reference) or self._runs(prefix, len(reference), reference.lower())
        if len(found) != 1 or not reference:
            problem = f"{len(found)} runs start with {reference!r}" if found else f"There is no run {reference!r}"
            raise InputError(f"{problem}. `tercet runs` lists them.")
        return found[0]

    def delete(self, run: str) -> None:
        """Remove a run, and free its space."""
        with self._lock(run):
            for table in ("tercet_runs", "tercet_options"):
                self._sql(f"DELETE FROM {table} WHERE run = ?", run)
            self.delete_thread(run)

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # The rest serves Tercet's own graphs and commands.

    def fork(self, run: str, checkpoint_id: str) -> str:
        """Copy a run up to a checkpoint, and give the copy's id. Checkpoint ids sort by time."""
        copy, now = str(uuid4()), time.time()
        for table, (columns, condition) in self._tables.items():
            query = f"INSERT INTO {table} (thread_id, {columns}) SELECT ?, {columns} FROM {table} WHERE thread_id = ?"
            self._sql(f"{query} AND {condition}", copy, run, *[checkpoint_id] * condition.count("?"))
        self._sql("INSERT INTO tercet_options SELECT ?, options FROM tercet_options WHERE run = ?", copy, run)
        self._sql(
            "INSERT INTO tercet_runs (run, workflow, task, status, forked_from, created, updated) "
            "SELECT ?, workflow, task, 'interrupted', run, ?, ? FROM tercet_runs WHERE run = ?",
            *(copy, now, now, run),
        )
        return copy

    def calls(self, run: str) -> builtins.list[Call]:
        """The run's model calls, oldest first, each with the checkpoint that it was made from."""
        rows = self._sql(self._calls_query, run, CHANNEL)
        records = [
            {**self.serde.loads_typed((kind, blob)), "checkpoint": at, "namespace": namespace}
            for at, namespace, kind, blob in rows
        ]
        return sorted((cast(Call, each) for each in records if "prompt" in each), key=lambda call: call["at"])

    def options(self, run: str) -> dict[str, Any] | None:
        rows = self._sql("SELECT options FROM tercet_options WHERE run = ?", run)
        return json.loads(rows[0][0]) if rows else None

    def describe(self, run: str, task: str, options: dict[str, Any]) -> None:
        upsert = "INSERT INTO tercet_options VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET options = excluded.options"
        self._sql(upsert, run, json.dumps(options))
        self._update(run, task=task[:500])

    def report(self, run: str, phase: str, spent: Usage) -> None:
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
            try:
                yield
            except BaseException as error:
                failed = isinstance(error, Exception) and not isinstance(error, GraphDrained)
                with suppress(TercetError):  # the store may itself be what failed
                    self._settle(run, redact(str(error)) or type(error).__name__ if failed else None)
                raise
            self._settle(run, None)

    def _settle(self, run: str, error: str | None) -> None:
        saved = self.get_tuple({"configurable": {"thread_id": run}})
        if saved is None:
            self._sql("DELETE FROM tercet_runs WHERE run = ?", run)
            return
        values = saved.checkpoint["channel_values"]
        pauses = [pause for _, key, value in saved.pending_writes or [] if key == "__interrupt__" for pause in value]
        status = "done" if values.get("stop_reason") else "error" if error else "interrupted"
        if pauses and not error:
            status = "stopped" if pauses[-1].value.get("kind") == "budget" else "waiting"
        if status == "done":
            self._update(run, calls=values["usage"]["calls"], tokens=total_tokens(values["usage"]))
        self._update(run, status=status, error=error, verdict=values.get("verdict") or None)

    def _update(self, run: str, **columns: Any) -> None:
        columns["updated"] = time.time()
        self._sql(f"UPDATE tercet_runs SET {' = ?, '.join(columns)} = ? WHERE run = ?", *columns.values(), run)

    def _runs(self, condition: str, *values: Any) -> builtins.list[Run]:
        columns = tuple(Run.__annotations__)
        rows = self._sql(f"SELECT {', '.join(columns)} FROM tercet_runs {condition} ORDER BY created DESC", *values)
        runs = [cast(Run, dict(zip(columns, row, strict=True))) for row in rows]
        for run in runs:
            if run["status"] == "running" and not self._is_owned(run["run"]):
                # Its owner died, unless it finished since the list was read.
                now = self._sql("SELECT status FROM tercet_runs WHERE run = ? AND status <> 'running'", run["run"])
                run["status"] = now[0][0] if now else "interrupted"
        return runs

    def _check_format(self, where: str) -> None:
        """Refuse a store from a newer release, before anything is written to it."""
        self._sql("CREATE TABLE IF NOT EXISTS tercet_format (version INTEGER NOT NULL)")
        ((found,),) = self._sql("SELECT max(version) FROM tercet_format")
        if found and found > FORMAT:
            raise TercetError(f"{where} has format {found}, and this release reads up to {FORMAT}. Upgrade Tercet.")
        if not found:
            for statement in _SCHEMA:
                self._sql(statement)
        if found != FORMAT:  # so that an earlier release refuses what this one writes
            self._sql("INSERT INTO tercet_format VALUES (?)", FORMAT)

    def busy(self, run: str) -> RunBusy:
        return RunBusy(f"Run {run} is already running elsewhere. Wait for it to end, or stop it there first.")

    def _sql(self, query: str, *values: Any) -> Sequence[Sequence[Any]]:
        raise NotImplementedError

    def _lock(self, run: str) -> AbstractContextManager[None]:
        raise NotImplementedError

    def _is_owned(self, run: str) -> bool:
        raise NotImplementedError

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

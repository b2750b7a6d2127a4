"""The list of runs, the same on SQLite and Postgres. It loads nothing of LangGraph, so that listing is quick."""

import json
import unicodedata
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Self, TypedDict, cast

from tercet.checkpoints.records import FORMAT, LiveCall
from tercet.errors import InputError, TercetError

TITLE = 500  # characters of a task that the list gives. A search reads all of it
_SCHEMA = (
    """CREATE TABLE IF NOT EXISTS tercet_runs (
        run TEXT PRIMARY KEY, workflow TEXT NOT NULL, task TEXT NOT NULL DEFAULT '', status TEXT NOT NULL,
        phase TEXT NOT NULL DEFAULT '', calls BIGINT NOT NULL DEFAULT 0, tokens BIGINT NOT NULL DEFAULT 0,
        verdict TEXT, error TEXT, forked_from TEXT, created DOUBLE PRECISION NOT NULL,
        updated DOUBLE PRECISION NOT NULL)""",
    # Apart from the list, which stays small and quick to read.
    "CREATE TABLE IF NOT EXISTS tercet_options (run TEXT PRIMARY KEY, options TEXT NOT NULL)",
    # What a run's owner and its watchers tell each other while it runs.
    """CREATE TABLE IF NOT EXISTS tercet_live (
        run TEXT PRIMARY KEY, flights TEXT NOT NULL DEFAULT '[]', stop INTEGER NOT NULL DEFAULT 0)""",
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


class Listing:
    """Tercet's own tables of runs. A subclass supplies the database and the locks."""

    location: str  # as `open_store` takes it

    def runs(self) -> list[Run]:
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

    def close(self) -> None:
        """Close its connections."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # The rest serves Tercet's own graphs and commands.

    def page(
        self, status: str = "", workflow: str = "", query: str = "", offset: int = 0, limit: int = 50
    ) -> tuple[list[Run], int]:
        """Some of the runs that match, and how many do.

        Each word of `query` starts a run's id, or is in its task, workflow, status, verdict or error. A run with an
        error has also `failed`, like one with that verdict.
        """
        runs = [run for run in self.runs() if status in ("", *_states(run)) and workflow in ("", run["workflow"])]
        if words := _folded(query).split():
            rows = self._sql("SELECT run, task FROM tercet_runs WHERE length(task) > ?", TITLE)
            tasks = {row[0]: row[1] for row in rows}

            def matches(run: Run) -> bool:
                parts = [tasks.get(run["run"], run["task"]), run["workflow"], run["error"] or ""]
                text = _folded(" ".join([*parts, *_states(run)]))
                return all(word in text or _folded(run["run"]).startswith(word) for word in words)

            runs = list(filter(matches, runs))
        return runs[offset : offset + limit], len(runs)

    def options(self, run: str) -> dict[str, Any] | None:
        """Return the arguments of `build_graph` that the run was started with, if they were stored."""
        rows = self._sql("SELECT options FROM tercet_options WHERE run = ?", run)
        return json.loads(rows[0][0]) if rows else None

    def live_calls(self, run: str) -> list[LiveCall]:
        """The calls that the run's owner is waiting for."""
        rows = self._sql("SELECT flights FROM tercet_live WHERE run = ?", run)
        return json.loads(rows[0][0]) if rows and self._is_owned(run) else []

    def show_live_calls(self, run: str, calls: Sequence[LiveCall]) -> None:
        upsert = "INSERT INTO tercet_live (run, flights) VALUES (?, ?) ON CONFLICT (run) DO UPDATE SET flights = ?"
        self._sql(upsert, run, *[json.dumps(calls)] * 2)

    def request_stop(self, run: str) -> None:
        """Ask the run's owner, in whatever process, to stop at its next checkpoint."""
        self._sql("INSERT INTO tercet_live (run, stop) VALUES (?, 1) ON CONFLICT (run) DO UPDATE SET stop = 1", run)

    def stop_requested(self, run: str) -> bool:
        return bool(self._sql("SELECT 1 FROM tercet_live WHERE run = ? AND stop = 1", run))

    def busy(self, run: str) -> RunBusy:
        """Return the error for a run that has another owner."""
        return RunBusy(f"Run {run} is already running elsewhere. Wait for it to end, or stop it there first.")

    def _runs(self, condition: str, *values: Any) -> list[Run]:
        columns = tuple(Run.__annotations__)
        selected = ", ".join(f"substr(task, 1, {TITLE}) AS task" if name == "task" else name for name in columns)
        rows = self._sql(f"SELECT {selected} FROM tercet_runs {condition} ORDER BY created DESC", *values)
        runs = [cast(Run, dict(zip(columns, row, strict=True))) for row in rows]
        for run in runs:
            if run["status"] == "running" and not self._is_owned(run["run"]):
                # Its owner died, unless it finished since the list was read.
                now = self._runs("WHERE run = ? AND status <> 'running'", run["run"])
                run.update(now[0] if now else {"status": "interrupted"})
        return runs

    def _check_format(self, where: str) -> None:
        """Refuse a store from a newer release, before anything is written to it."""
        self._sql("CREATE TABLE IF NOT EXISTS tercet_format (version INTEGER NOT NULL)")
        ((found,),) = self._sql("SELECT max(version) FROM tercet_format")
        if found and found > FORMAT:
            raise TercetError(f"{where} has format {found}, and this release reads up to {FORMAT}. Upgrade Tercet.")
        for statement in _SCHEMA:
            self._sql(statement)
        if found != FORMAT:  # so that an earlier release refuses what this one writes
            self._sql("INSERT INTO tercet_format VALUES (?)", FORMAT)

    def _sql(self, query: str, *values: Any) -> Sequence[Sequence[Any]]:
        return self._transaction([(query, values)])

    def _transaction(self, statements: Sequence[tuple[str, Sequence[Any]]]) -> Sequence[Sequence[Any]]:
        """Run the statements in one transaction, and give the last one's rows."""
        raise NotImplementedError

    def _lock(self, run: str) -> AbstractContextManager[None]:
        raise NotImplementedError

    def _is_owned(self, run: str) -> bool:
        raise NotImplementedError


def _states(run: Run) -> list[str]:
    outcome = {"error": "failed", "done": run["verdict"]}.get(run["status"])
    return [run["status"], outcome] if outcome else [run["status"]]


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return "".join(each for each in unicodedata.normalize("NFKD", text) if not unicodedata.combining(each)).casefold()

"""The store on Postgres, where advisory locks hold the one-owner rule across machines."""

import logging
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from hashlib import sha256
from typing import Any, ClassVar

import psycopg
from langgraph.checkpoint.postgres import PostgresSaver
from psycopg.rows import dict_row, tuple_row
from psycopg_pool import ConnectionPool, PoolTimeout

from tercet import compat
from tercet.checkpoints.store import Store
from tercet.errors import TercetError
from tercet.models.usage import Usage

PATIENCE = 5  # seconds to wait for a connection
# With these the server notices within half a minute that an owner's machine is gone, and frees its locks.
_KEEPALIVE = "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"


def _key(name: str) -> int:
    return int.from_bytes(sha256(f"tercet {name}".encode()).digest()[:7])


class PostgresStore(Store, PostgresSaver):
    _tables: ClassVar = {
        "checkpoints": (
            "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
            'checkpoint_id COLLATE "C" <= ?',
        ),
        "checkpoint_blobs": ("checkpoint_ns, channel, version, type, blob", "true"),
        "checkpoint_writes": (
            "checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, blob",
            'checkpoint_id COLLATE "C" < ?',
        ),
    }
    _calls_query = (
        "SELECT checkpoint_id, checkpoint_ns, type, blob FROM checkpoint_writes WHERE thread_id = ? AND channel = ?"
    )

    def __init__(self, url: str) -> None:
        logging.getLogger("psycopg").addHandler(logging.NullHandler())  # its pool logs each attempt to reconnect
        self.location = url
        self._owned: set[str] = set()
        self._guard = threading.RLock()
        self._down_until, self._failure = 0.0, ""
        with self._clear_errors():
            self._holder = self._connect()  # one connection holds all of this process's locks
            self._pool: Any = ConnectionPool(
                url,
                min_size=1,
                max_size=8,
                timeout=PATIENCE,
                kwargs={
                    "autocommit": True,
                    "prepare_threshold": 0,
                    "row_factory": dict_row,
                    "connect_timeout": PATIENCE,
                },
                check=ConnectionPool.check_connection,
                open=True,
            )
            self._close = weakref.finalize(self, self._pool.close)
            PostgresSaver.__init__(self, self._pool)
            compat.guard_postgres(self, self._clear_errors)
            # Polled, because a waiting statement would block the saver's CREATE INDEX CONCURRENTLY.
            while not self._advisory("pg_try_advisory_lock", "setup"):
                time.sleep(0.1)
            try:
                self._check_format("The Postgres store")
                self.setup()
            finally:
                self._advisory("pg_advisory_unlock", "setup")

    def close(self) -> None:
        self._close()
        self._holder.close()

    def report(self, run: str, phase: str, spent: Usage) -> None:
        # After each call, an owner makes sure that it still is one: a restart of Postgres frees every lock.
        with self._clear_errors(), self._guard:
            self._reconnect()
            if run not in self._owned:
                raise self.busy(run)
        super().report(run, phase, spent)

    def _transaction(self, statements: Sequence[tuple[str, Sequence[Any]]]) -> Sequence[Sequence[Any]]:
        with self._clear_errors(), self._pool.connection() as connection:
            cursor = connection.cursor(row_factory=tuple_row)
            with connection.transaction() if len(statements) > 1 else nullcontext():
                for query, values in statements:
                    cursor.execute(query.replace("?", "%s"), values)
            return list(cursor.fetchall()) if cursor.description else []

    @contextmanager
    def _lock(self, run: str) -> Iterator[None]:
        with self._clear_errors(), self._guard:
            self._reconnect()
            if run in self._owned or not self._advisory("pg_try_advisory_lock", run):
                raise self.busy(run)
            self._owned.add(run)
        try:
            yield
        finally:
            with self._guard, suppress(psycopg.OperationalError):  # a lost connection holds no lock
                self._owned.discard(run)
                self._advisory("pg_advisory_unlock", run)

    def _is_owned(self, run: str) -> bool:
        held = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = ?"
        return bool(self._sql(held, _key(run)))

    def _advisory(self, function: str, name: str) -> bool:
        return self._holder.execute(f"SELECT {function}(%s)", [_key(name)]).fetchone() == (True,)

    def _connect(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self.location, autocommit=True, connect_timeout=PATIENCE)
        connection.execute(_KEEPALIVE)
        return connection

    def _reconnect(self) -> None:
        try:
            self._holder.execute("SELECT 1")
        except psycopg.OperationalError:
            self._holder = self._connect()
            self._owned -= {run for run in self._owned if not self._advisory("pg_try_advisory_lock", run)}

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        # A failing run still tries several writes on its way out, and each would wait for a connection anew.
        if time.monotonic() < self._down_until:
            raise TercetError(self._failure)
        try:
            yield
        except psycopg.Error as error:
            cause = str(error).strip().partition("\n")[0]
            self._failure = f"Cannot use Postgres: {cause}. Check TERCET_DB and that the server is up."
            if isinstance(error, PoolTimeout):
                self._down_until = time.monotonic() + PATIENCE / 2
            raise TercetError(self._failure) from None

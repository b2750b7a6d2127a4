"""The default store: one SQLite file, with a lock file for each run."""

import sqlite3
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from filelock import FileLock, Timeout
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from tercet.checkpoints.store import Store
from tercet.errors import TercetError
from tercet.files import digest

_DAMAGED = "The store {path} is damaged ({cause}). It was left as it is: restore it, or point TERCET_DB at a new file."


class _Compressed(JsonPlusSerializer):
    """Most of a checkpoint is channel names and versions, which shrink to a third."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return (f"{kind}+zlib", zlib.compress(data, 1)) if len(data) > 400 else (kind, data)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, _, packing = data[0].partition("+")
        try:
            return super().loads_typed((kind, zlib.decompress(data[1]) if packing else data[1]))
        except (zlib.error, ValueError) as error:
            raise TercetError(_DAMAGED.format(path=self.path, cause=error)) from None


class SqliteStore(Store, SqliteSaver):
    _tables: ClassVar = {
        "checkpoints": (
            "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
            "checkpoint_id <= ?",
        ),
        "writes": ("checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, value", "checkpoint_id < ?"),
    }
    _calls_query = "SELECT checkpoint_id, checkpoint_ns, type, value FROM writes WHERE thread_id = ? AND channel = ?"

    def __init__(self, path: Path) -> None:
        self.path = path
        self._locks = path.with_name(f"{path.name}.locks")
        with self._explained():
            self._locks.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            connection = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._close = weakref.finalize(self, connection.close)
            SqliteSaver.__init__(self, connection, serde=_Compressed(path))
            # SQLite does not wait for its turn when several processes switch a new file to write-ahead logging.
            with FileLock(self._locks / "setup"):
                if not path.stat().st_size:
                    connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._check_format(f"The store {path}")
                self.setup()
            connection.execute("PRAGMA synchronous = NORMAL")  # with that log, a crash still loses nothing

    def close(self) -> None:
        self._close()

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._explained(), super().cursor(transaction) as cursor:
            yield cursor

    def delete_thread(self, thread_id: str) -> None:
        super().delete_thread(thread_id)
        with self.cursor() as cursor:
            cursor.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

    def _sql(self, query: str, *values: Any) -> Sequence[Sequence[Any]]:
        with self._explained(), self.lock, self.conn:
            return self.conn.execute(query, values).fetchall()

    @contextmanager
    def _lock(self, run: str, patience: float = 0.5) -> Iterator[None]:
        # The system frees it when its owner dies. The short wait outlasts a listing that is only looking.
        lock = FileLock(self._locks / digest(run), thread_local=False)
        try:
            with self._explained():
                lock.acquire(timeout=patience)
        except Timeout:
            raise self.busy(run) from None
        try:
            yield
        finally:
            lock.release()

    def _is_owned(self, run: str) -> bool:
        try:
            with self._lock(run, patience=0):
                return False
        except TercetError:
            return True

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise
        except (sqlite3.OperationalError, OSError) as error:
            fix = "Check that its disk has space and that you may write to it."
            raise TercetError(f"Cannot use the store {self.path}: {error}. {fix}") from None
        except sqlite3.DatabaseError as error:
            raise TercetError(_DAMAGED.format(path=self.path, cause=error)) from None

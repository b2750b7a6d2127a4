"""The default store's file, with a lock file for each run."""

import sqlite3
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tercet.checkpoints.listing import Listing
from tercet.errors import TercetError
from tercet.files import digest

DAMAGED = "The store {path} is damaged ({cause}). It was left as it is: restore it, or point TERCET_DB at a new file."


class SqliteFile(Listing):
    def __init__(self, path: Path) -> None:
        self.path, self.location = path, str(path)
        self.lock = threading.Lock()
        self._locks = path.with_name(f"{path.name}.locks")
        with self._clear_errors():
            self._locks.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not path.exists():
                path.touch(mode=0o600)
            self.conn = sqlite3.connect(path, timeout=60, check_same_thread=False)
            self._close = weakref.finalize(self, self.conn.close)
            # SQLite does not wait for its turn when several processes switch a new file to write-ahead logging.
            with FileLock(self._locks / "setup"):
                if not path.stat().st_size:
                    self.conn.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self._check_format(f"The store {path}")
                self._set_up()
            self.conn.execute("PRAGMA synchronous = NORMAL")  # with that log, a crash still loses nothing

    def close(self) -> None:
        self._close()

    def _set_up(self) -> None:
        self.conn.execute("PRAGMA journal_mode = WAL")

    def _transaction(self, statements: Sequence[tuple[str, Sequence[Any]]]) -> Sequence[Sequence[Any]]:
        with self._clear_errors(), self.lock, self.conn:
            return [self.conn.execute(query, values).fetchall() for query, values in statements][-1]

    @contextmanager
    def _lock(self, run: str, patience: float = 0.5) -> Iterator[None]:
        # The system frees it when its owner dies. The short wait outlasts a listing that is only looking.
        lock = FileLock(self._locks / digest(run), thread_local=False)
        try:
            with self._clear_errors():
                lock.acquire(timeout=patience)
        except Timeout:
            raise self.busy(run) from None
        try:
            yield
        finally:
            lock.release()

    def _is_owned(self, run: str) -> bool:
        # One looks at a time, or two would take each other for the owner.
        with self._clear_errors(), FileLock(self._locks / "looking"):
            try:
                with self._lock(run, patience=0):
                    return False
            except TercetError:
                return True

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        try:
            yield
        except Timeout:
            raise
        except (sqlite3.OperationalError, OSError) as error:
            fix = "Check that its disk has space and that you may write to it."
            raise TercetError(f"Cannot use the store {self.path}: {error}. {fix}") from None
        except sqlite3.DatabaseError as error:
            raise TercetError(DAMAGED.format(path=self.path, cause=error)) from None

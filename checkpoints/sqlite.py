"""The default store: LangGraph's SQLite saver, on the file that holds the list of runs."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver

from tercet.checkpoints.sqlite_file import DAMAGED, SqliteFile
from tercet.checkpoints.store import Store
from tercet.errors import TercetError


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
            raise TercetError(DAMAGED.format(path=self.path, cause=error)) from None


class SqliteStore(SqliteFile, Store, SqliteSaver):
    _tables: ClassVar = {
        "checkpoints": (
            "checkpoint_ns, checkpoint_id, parent_checkpoint_id, type, checkpoint, metadata",
            "checkpoint_id <= ?",
        ),
        "writes": ("checkpoint_ns, checkpoint_id, task_id, task_path, idx, channel, type, value", "checkpoint_id < ?"),
    }
    _calls_query = "SELECT checkpoint_id, checkpoint_ns, type, value FROM writes WHERE thread_id = ? AND channel = ?"

    def _set_up(self) -> None:
        SqliteSaver.__init__(self, self.conn, serde=_Compressed(self.path))
        self.setup()

    def get_next_version(self, current: str | None, channel: None) -> str:
        """Without the saver's random ending, which would be most of a compressed checkpoint.

        That ending keeps two branches' values apart where they are stored by version. Here each checkpoint has its own.
        """
        return f"{int(str(current or 0).partition('.')[0]) + 1:032}"

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with self._explained(), super().cursor(transaction) as cursor:
            yield cursor

    def delete_thread(self, thread_id: str) -> None:
        super().delete_thread(thread_id)
        with self.cursor() as cursor:
            cursor.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

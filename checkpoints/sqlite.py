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

# What nearly every value holds, given to zlib in advance. Stored values need it as it is: a change needs a new mark.
_PRIMER = b"".join(
    [
        b"\xa5phase\xa5agent\xa5model\xa4base\xd9 \xa5reply\xa6prompt\xa9assistant\xa4user\xa6finish\xa4stop",
        b"\xabconstrained\xc2\xa2at\xcb\xa7seconds\xcb\xa5about\xa6format\xa4role\xa4name\xa7content\xa9chosen_by",
        b"\xa1v\x04\xa2ts\xd9 +00:00\xa2id\xd9$\xaechannel_values\xabstop_reason\xa0\xa5usage\x85\xa5calls\x01",
        b"\xacinput_tokens\xadoutput_tokens\xa8by_phase\x81\xa4chat\x83\xa5calls\x01\xacinput_tokens\xa8by_agent",
        b"\xa7summary\xa0\xa8settings\x82\xa5model\xa5built\x81\xa5model\xa4turn\x81\xa4next\xa5agent",
        b"\xafbranch:to:agent\xc0\xb0channel_versions\xa9__start__\xa4team\xa8messages\xafbranch:to:start",
        b"\xa8progress\xb0branch:to:router\xadversions_seen\xa9__input__\x80\xa9__start__\x81\xa9__start__",
        b"\xa5start\x81\xa6router\x81\xb0updated_channels\xabround_robin\xd9 " + b"0" * 31,
    ]
)


class _Compressed(JsonPlusSerializer):
    """Most of a checkpoint is channel names and versions, which shrink to a third."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        if len(data) < 100:
            return kind, data
        packer = zlib.compressobj(1, zdict=_PRIMER)
        return f"{kind}+primed", packer.compress(data) + packer.flush()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        kind, _, packing = data[0].partition("+")
        try:
            # Only a stream that asks for the primer uses it, so this also reads the first release's "+zlib".
            plain = zlib.decompressobj(zdict=_PRIMER).decompress(data[1]) if packing else data[1]
            return super().loads_typed((kind, plain))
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
        with self._clear_errors(), super().cursor(transaction) as cursor:
            yield cursor

    def delete_thread(self, thread_id: str) -> None:
        super().delete_thread(thread_id)
        with self.cursor() as cursor:
            cursor.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")

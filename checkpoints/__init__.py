"""The store that the command line, Python and Studio share: a LangGraph saver that also lists and locks runs."""

import os
import threading
from pathlib import Path

from tercet.checkpoints.store import Run, RunBusy, Store
from tercet.errors import TercetError
from tercet.files import home, load_env

__all__ = ["Run", "RunBusy", "Store", "open_store"]

_opening = threading.Lock()


def open_store(location: str | Path | None = None) -> Store:
    """Open a SQLite file or a Postgres URL: `location`, else TERCET_DB, else `runs.sqlite` in TERCET_HOME."""
    load_env()
    location = str(location or os.environ.get("TERCET_DB") or home() / "runs.sqlite")
    with _opening:
        if "://" not in location:
            from tercet.checkpoints.sqlite import SqliteStore

            return SqliteStore(Path(location).expanduser().resolve())
        if not location.startswith(("postgres://", "postgresql://")):
            raise TercetError("TERCET_DB must be the path of a SQLite file or a postgresql:// URL.")
        try:
            from tercet.checkpoints.postgres import PostgresStore
        except ImportError:
            raise TercetError('Postgres needs an extra: run `pip install ".[postgres]"` in Tercet\'s folder.') from None
        return PostgresStore(location)

"""The store that the command line, Python and Studio share: a LangGraph saver that also lists and locks runs."""

import threading
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tercet.checkpoints.listing import Listing, Run, RunBusy
from tercet.environment import variable
from tercet.errors import TercetError
from tercet.files import absolute, home

if TYPE_CHECKING:
    from tercet.checkpoints.store import Store

__all__ = ["Run", "RunBusy", "Store", "open_store"]

_opening = threading.Lock()


def open_store(location: str | Path | None = None) -> "Store":
    """Open a SQLite file or a Postgres URL: `location`, else TERCET_DB, else `runs.sqlite` in TERCET_HOME."""
    place = _place(location)
    with _opening:
        if isinstance(place, Path):
            from tercet.checkpoints.sqlite import SqliteStore

            return SqliteStore(place)
        try:
            from tercet.checkpoints.postgres import PostgresStore
        except ImportError:
            raise TercetError('Postgres needs an extra: run `pip install ".[postgres]"` in Tercet\'s folder.') from None
        return PostgresStore(place)


def open_listing() -> Listing:
    """The store's list of runs alone, which on SQLite opens without loading LangGraph."""
    from tercet.checkpoints.sqlite_file import SqliteFile

    place = _place(None)
    return SqliteFile(place) if isinstance(place, Path) else open_store(place)


def probe() -> tuple[bool, str]:
    """For `tercet doctor`."""
    try:
        with open_listing() as listing:
            place = _place(None)
            return True, f"{len(listing.runs()):,} runs in {place if isinstance(place, Path) else 'Postgres'}"
    except TercetError as error:
        return False, str(error)


def _place(location: str | Path | None) -> Path | str:
    location = str(location or variable("TERCET_DB") or home() / "runs.sqlite")
    if "://" not in location:
        return absolute(location)
    if not location.startswith(("postgres://", "postgresql://")):
        raise TercetError("TERCET_DB must be the path of a SQLite file or a postgresql:// URL.")
    return location


def __getattr__(name: str) -> Any:
    if name == "Store":  # it loads LangGraph
        return import_module("tercet.checkpoints.store").Store
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

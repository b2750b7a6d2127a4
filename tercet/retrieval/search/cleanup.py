"""Removing from the disk what the indexes no longer need. All indexes share one file of vectors for each embedder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

PATIENCE = 2  # seconds to wait for an index that another process is writing
_DUE = "sweep-due"  # a file that outlasts a crash between the removal of a text and that of its vector


def index_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.sqlite") if not path.name.startswith("vectors-"))


@contextmanager
def opened(file: Path, seconds: float = PATIENCE) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(file, timeout=seconds)) as db, db:
        db.execute("PRAGMA secure_delete = ON")  # or a deleted row's bytes stay in the file
        yield db


def note_removal(folder: Path) -> None:
    """Record that some text is being removed, so that `sweep_vectors` has work to do."""
    (folder / _DUE).touch()


def shrink(db: sqlite3.Connection) -> None:
    """Commit, and give the space back once a quarter of the file is unused."""
    db.commit()
    free, pages = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("freelist_count", "page_count"))
    if free * 4 > pages:
        db.execute("VACUUM")


def sweep_vectors(folder: Path) -> None:
    """After a removal, delete the vectors whose text no index has. If an index is busy, the next call does that."""
    try:
        (folder / _DUE).rename(folder / f"{_DUE}.begun")
    except FileNotFoundError:
        if not (folder / f"{_DUE}.begun").exists():
            return
    try:
        for file in folder.glob("vectors-*.sqlite"):
            with FileLock(f"{file}.lock", timeout=PATIENCE), opened(file) as db:
                _sweep(db, folder)
    except (sqlite3.DatabaseError, TimeoutError):
        return
    (folder / f"{_DUE}.begun").unlink(missing_ok=True)


def _sweep(db: sqlite3.Connection, folder: Path) -> None:
    unused = _keys(db, "vectors")
    for index in index_files(folder):
        with closing(sqlite3.connect(index, timeout=PATIENCE)) as other:
            unused -= _keys(other, "passages")
    if unused:
        db.executemany("DELETE FROM vectors WHERE key = ?", ([key] for key in unused))
        shrink(db)
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _keys(db: sqlite3.Connection, table: str) -> set[bytes]:
    """Return the hashes of the texts in a table. A file that is damaged, or has no tables yet, has none."""
    try:
        return {key for (key,) in db.execute(f"SELECT key FROM {table} WHERE key NOT NULL")}
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise
        return set()

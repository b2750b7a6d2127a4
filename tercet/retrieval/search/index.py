"""The index of the user's documents, kept on disk and brought up to date with the files."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from tercet.errors import TercetError
from tercet.files import digest, home, storable
from tercet.privacy.masks import scrubbed
from tercet.retrieval.blocks import file_stamp
from tercet.retrieval.chunks import Chunk
from tercet.retrieval.documents import Document, find_documents
from tercet.retrieval.passages import Passage, Span, comparable, located, words
from tercet.retrieval.readers import ocr
from tercet.retrieval.search import cleanup, ranking
from tercet.retrieval.search.embedders import NONE, Embedder, embedder_name
from tercet.retrieval.search.vectors import NoEmbedder, Vectors, embedded_text, key_of
from tercet.retrieval.tables import Table, catalogue
from tercet.retrieval.tables.sql import Database, Rows

Progress = Callable[[str, int, int], None]  # what is being done, such as "reading", how many are done, of how many

CACHE_KB = 16_000  # SQLite's usual 2,000 make a large index slower to build, per passage, than a small one
SAVE_SECONDS = 5  # about the most reading that a crash can lose, besides the file in hand
_VERSION = 6  # of the tables and of how files are read; another version gets another index
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (
        id INTEGER PRIMARY KEY, path TEXT UNIQUE, stamp TEXT, problems TEXT, length INTEGER, tables TEXT);
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, file INTEGER, name TEXT, key BLOB, grid TEXT, rows INTEGER,
        part TEXT, unit TEXT, first INTEGER, last INTEGER, title TEXT, subject TEXT, heading TEXT, text TEXT);
    CREATE TABLE IF NOT EXISTS table_rows (file INTEGER, grid TEXT, batch TEXT);
    CREATE INDEX IF NOT EXISTS by_grid ON table_rows (file, grid);
    CREATE INDEX IF NOT EXISTS by_file ON passages (file);
    CREATE INDEX IF NOT EXISTS by_name ON passages (name);
    CREATE INDEX IF NOT EXISTS by_key ON passages (key) WHERE key NOT NULL;
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(title, text, content='', tokenize='porter unicode61');
"""
_COLUMNS = "path, part, unit, first, last, title, text, heading, grid, rows"
_SELECT = f"SELECT {_COLUMNS} FROM passages JOIN files ON files.id = file"


class Index:
    """A Retriever over files. `embedder` is `none`, `provider:name` or a LangChain Embeddings."""

    def __init__(self, paths: Sequence[str], embedder: str | Embedder | None = None) -> None:
        self.paths = sorted(set(paths))
        self.notes: list[str] = []
        folder = home() / "indexes"
        folder.mkdir(mode=0o700, exist_ok=True)
        self.file = folder / f"{digest(_VERSION, self.paths)}.sqlite"
        self.embedder = embedder_name(embedder) if embedder is None or isinstance(embedder, str) else embedder
        self._vectors: Vectors | None = None
        self._database: Database | None = None
        self._lock, self._embedding = threading.Lock(), threading.Lock()

    def refresh(self, progress: Progress | None = None, *, embed: bool = True, scans: bool = True) -> list[str]:
        """Index the files that are new or changed, and drop those that are gone. Return what could not be read.

        Without `scans`, the files that need OCR are left for the next refresh.
        """
        report = progress or (lambda *_: None)
        skipped: dict[str, str] = {}
        found = {storable(str(path)): path for path in find_documents(self.paths, skipped)}
        problems: list[str] = []
        self.notes, self._vectors, self._database = [], None, None
        with FileLock(f"{self.file}.lock"), self._open() as db:
            db.execute(f"PRAGMA cache_size = -{CACHE_KB}")
            if not db.execute("PRAGMA user_version").fetchone()[0]:
                db.executescript(f"{_SCHEMA} PRAGMA user_version = {_VERSION};")
            if self._read(db, found, report, scans):
                self._clear_other_indexes()
            ocr.sweep()
            cleanup.sweep_vectors(self.file.parent)
            for (listed,) in db.execute("SELECT problems FROM files ORDER BY length > 0, path").fetchall():
                problems += json.loads(listed)
        if embed:
            self.embed(report)
        of_folders = [skipped.pop(path) for path in self.paths if path in skipped]  # first, as a note shows only some
        return [*of_folders, *problems, *skipped.values()]

    def embed(self, progress: Progress) -> None:
        """Embed the passages that have no vector yet, once after each refresh. Until then, a search is by keyword."""
        with self._embedding:
            if self.embedder != NONE and not self._vectors and not self.notes:
                vectors = Vectors(self.embedder)
                with FileLock(f"{self.file}.lock"), self._open() as db, self._or_by_keyword(vectors):
                    vectors.update(db, partial(progress, "embedding"))
                    self._vectors = vectors

    def lengths(self) -> dict[str, int]:
        """The characters in each readable file."""
        with self._open() as db:
            return dict(db.execute("SELECT path, length FROM files WHERE length > 0 ORDER BY path"))

    def opening(self, path: str) -> str:
        """The text of a file's first passage."""
        with self._open() as db:
            return _passage(db.execute(f"{_SELECT} WHERE path = ? ORDER BY passages.id", [path]).fetchone())["text"]

    def containing(self, text: str) -> list[Passage]:
        """Every passage that has the text, whatever its letter case and spacing, in the order of the files."""
        wanted = comparable(storable(text))
        with self._open() as db:
            db.create_function("has_it", 1, lambda held: wanted in comparable(held))
            titles = "SELECT min(id) FROM passages WHERE subject != '' AND has_it(subject) GROUP BY file, subject"
            select = f"{_SELECT} WHERE has_it(text) OR passages.id IN ({titles}) ORDER BY path, passages.id"
            return [_passage(row) for row in db.execute(select)]

    def passages(self, path: str) -> list[Passage]:
        with self._open() as db:
            return [_passage(row) for row in db.execute(f"{_SELECT} WHERE path = ? ORDER BY passages.id", [path])]

    def search(self, query: str, count: int, context: str = "", follow_titles: bool = True) -> list[Passage]:
        """The best passages for `query`. Among those that match it, ones that also suit `context` come first."""
        with self._open() as db:
            scores = self._scores(db, storable(query), follow_titles)
            if context and context != query:
                wider = self._scores(db, storable(context), follow_titles)
                scores = {
                    row: score * (1 + ranking.CONTEXT * min(wider.get(row, 0), 1)) for row, score in scores.items()
                }
            best = sorted(scores, key=lambda row: (-scores[row], row))[:count]
            rows = [row for id in best for row in db.execute(f"{_SELECT} WHERE passages.id = ?", [id])]
        tables = {(table["path"], table["surveyed"]["part"]): table["name"] for table in self.tables()}
        passages = list(map(_passage, rows))
        for passage, (path, *_, grid, held) in zip(passages, rows, strict=True):
            if (path, grid) in tables:
                passage["table"], passage["rows"] = tables[path, grid], held
        return passages

    def tables(self) -> list[Table]:
        return list(self._tables().tables)

    def query(self, sql: str) -> Rows:
        """Run one SELECT over the tables, or raise QueryError."""
        return scrubbed(self._tables().query(sql))

    def _tables(self) -> Database:
        with self._lock:
            if self._database is None:
                with self._open() as db:
                    select = "SELECT path, tables, stamp FROM files WHERE tables != '[]' ORDER BY path"
                    files = db.execute(select).fetchall()
                tables = catalogue((path, json.loads(tables)) for path, tables, _ in files)
                self._database = Database(tables, partial(_table_rows, self.file, {row[0]: row[2] for row in files}))
            return self._database

    def _scores(self, db: sqlite3.Connection, query: str, follow_titles: bool) -> ranking.Scores:
        matches = ranking.by_words(db, query)
        cosines: ranking.Scores = {}
        vectors = self._vectors
        if vectors and query.strip():
            with self._or_by_keyword(vectors):
                cosines = vectors.nearness(db, query, matches)
        scores = ranking.mixed(query, matches, cosines)
        return ranking.with_titles(db, query, scores) if follow_titles else scores

    def _read(self, db: sqlite3.Connection, found: dict[str, Path], progress: Progress, scans: bool) -> bool:
        """Read the new and the changed files, and remove outdated text. Return whether anything has changed."""
        stamps = {name: _stamp(path) for name, path in found.items()}
        outdated = []
        for file, name, stamp in db.execute("SELECT id, path, stamp FROM files").fetchall():
            if stamps.get(name) == stamp:
                del stamps[name]
            else:
                outdated.append(file)
        self._remove(db, outdated)
        saved = time.monotonic()
        for done, (name, stamp) in enumerate(stamps.items()):
            progress("reading", done, len(stamps))
            on_ocr = partial(progress, f"OCR of {Path(name).name}") if scans else None
            _add(db, Document(found[name], str(found[name]) in self.paths, on_ocr), stamp)
            if time.monotonic() > saved + SAVE_SECONDS:
                db.commit()
                saved = time.monotonic()
        db.commit()
        if stamps:
            progress("reading", len(stamps), len(stamps))
        return bool(stamps or outdated)

    def _remove(self, db: sqlite3.Connection, files: list[int]) -> None:
        if not files:
            return
        cleanup.note_removal(self.file.parent)
        for file in files:
            _forget(db, file)
        db.execute("INSERT INTO terms (terms) VALUES ('optimize')")  # a deleted word stays in its segment until then
        cleanup.shrink(db)
        cleanup.note_removal(self.file.parent)  # again, since another process may have swept before the commit

    def _clear_other_indexes(self) -> None:
        """Erase these files' outdated text from the indexes of another --docs, or of an earlier release."""
        for file in set(cleanup.index_files(self.file.parent)) - {self.file}:
            lock = FileLock(f"{file}.lock", timeout=0)  # one that is busy is being brought up to date
            with suppress(TimeoutError, sqlite3.Error), lock, cleanup.opened(file) as db:
                select = "SELECT id, path, stamp FROM files WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"
                ours = [row for path in self.paths for row in db.execute(select, [storable(path)])]
                if ours and db.execute("PRAGMA user_version").fetchone()[0] < _VERSION:
                    cleanup.note_removal(file.parent)
                    file.unlink()
                else:
                    self._remove(db, list({row for row, name, stamp in ours if _stamp(Path(name)) != stamp}))

    @contextmanager
    def _or_by_keyword(self, vectors: Vectors) -> Iterator[None]:
        try:
            yield
        except NoEmbedder as error:
            self._vectors = None
            cause = str(error).rstrip(".")
            self.notes = [f"Searched by keyword only, because the embedder {vectors.name} cannot be used: {cause}."]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with cleanup.opened(self.file, 600) as db:
                yield db
        except sqlite3.Error as error:
            raise TercetError(
                f"Cannot use the index in {self.file.parent}: {error}. Make room, or delete that folder to rebuild it."
            ) from None


def _stamp(path: Path) -> str:
    return file_stamp(path) + " OCR" * ocr.is_installed()  # installing the extra has the scans read


def _add(db: sqlite3.Connection, document: Document, stamp: str) -> None:
    file = db.execute("INSERT INTO files (path) VALUES (?)", [document.name]).lastrowid
    length = 0
    for chunk in document.chunks():
        title, text = chunk.passage["title"], chunk.passage["text"]
        row = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [file, *_fields(chunk)]
        )
        terms = _terms(row.lastrowid, title, chunk.heading, text)
        db.execute("INSERT INTO terms (rowid, title, text) VALUES (?, ?, ?)", terms)
        length += len(text)
    batches = ([file, grid, json.dumps(batch)] for grid, batch in document.rows())
    db.executemany("INSERT INTO table_rows VALUES (?, ?, ?)", batches)
    if any(problem.endswith(ocr.AWAITED) for problem in document.problems):
        stamp = ""
    facts = [stamp, json.dumps(document.problems), length, json.dumps(document.tables), file]
    db.execute("UPDATE files SET stamp = ?, problems = ?, length = ?, tables = ? WHERE id = ?", facts)


def _table_rows(index: Path, stamps: dict[str, str], table: Table) -> Iterator[list[object]]:
    select = "SELECT batch FROM table_rows JOIN files ON files.id = file WHERE path = ? AND stamp = ? AND grid = ?"
    key = [table["path"], stamps[table["path"]], table["surveyed"]["part"]]
    with cleanup.opened(index, 600) as db:
        for (batch,) in db.execute(f"{select} ORDER BY table_rows.rowid", key):
            yield from json.loads(batch)


def _fields(chunk: Chunk) -> list[object]:
    title, text, span = chunk.passage["title"], chunk.passage["text"], chunk.passage["span"]
    # A file's name is not embedded, so that renaming or copying the file costs nothing.
    key = key_of(embedded_text(chunk.subject, chunk.heading, text)) if chunk.by_meaning else None
    place = [span["part"], span["unit"], span["first"], span["last"]]
    return [ranking.name_of(title), key, chunk.table, chunk.rows, *place, title, chunk.subject, chunk.heading, text]


def _forget(db: sqlite3.Connection, file: int) -> None:
    rows = db.execute("SELECT id, title, heading, text FROM passages WHERE file = ?", [file])
    deleting = "INSERT INTO terms (terms, rowid, title, text) VALUES ('delete', ?, ?, ?)"
    db.executemany(deleting, (_terms(*row) for row in rows))
    db.execute("DELETE FROM passages WHERE file = ?", [file])
    db.execute("DELETE FROM table_rows WHERE file = ?", [file])
    db.execute("DELETE FROM files WHERE id = ?", [file])


def _terms(row: int | None, title: str, heading: str, text: str) -> tuple[int | None, str, str]:
    return row, " ".join(words(f"{title} {heading}")), " ".join(words(text))


def _passage(row: Sequence[Any]) -> Passage:
    path, part, unit, first, last, title, text, heading, *_ = row
    span = Span(path=path, part=part, unit=unit, first=first, last=last)
    passage = Passage(title=title, location=located(span), text=text, span=span)
    return {**passage, "heading": heading} if heading else passage

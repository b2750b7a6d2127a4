"""A full-text index of the user's documents, kept on disk and brought up to date with the files."""

import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from filelock import FileLock

from tercet.errors import InputError, TercetError
from tercet.files import digest, home
from tercet.retrieval.documents import MAX_FILES, find_documents, read_document
from tercet.retrieval.passages import STOP_WORDS, Passage, keywords, words

_VERSION = 1  # of the tables and of how files are read; another version gets another index
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, stamp TEXT, problems TEXT, length INTEGER);
    CREATE TABLE IF NOT EXISTS passages (
        id INTEGER PRIMARY KEY, path TEXT, name TEXT, title TEXT, location TEXT, text TEXT);
    CREATE INDEX IF NOT EXISTS by_path ON passages (path);
    CREATE INDEX IF NOT EXISTS by_name ON passages (name);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(title, text, content='', tokenize='porter unicode61');
"""
# Tuned on HotpotQA's development questions 101 to 500. Scores are relative to the best plain match.
NAMED = 0.5  # for a passage whose title the query names
LINKED = 0.7  # the share of its score that a leading passage gives to those whose titles it mentions
LEADERS = 2
TITLE_WEIGHT = 2


class Index:
    def __init__(self, paths: Sequence[str]) -> None:
        self.paths = sorted(set(paths))
        folder = home() / "indexes"
        folder.mkdir(mode=0o700, exist_ok=True)
        self.file = folder / f"{digest(_VERSION, self.paths)}.sqlite"

    def refresh(self) -> list[str]:
        """Index the files that are new or changed, and drop those that are gone. Gives what could not be read."""
        found = list(islice(find_documents(self.paths), MAX_FILES + 1))
        if len(found) > MAX_FILES:
            raise InputError(f"The documents are more than {MAX_FILES:,} files. Name a smaller folder.")
        stamps = {str(path): repr((s.st_size, s.st_mtime_ns, s.st_ctime_ns)) for path in found for s in [path.stat()]}
        with FileLock(f"{self.file}.lock"), self._open() as db:
            db.executescript(_SCHEMA)
            known = dict(db.execute("SELECT path, stamp FROM files"))
            for path in (path for path in known if known[path] != stamps.get(path)):
                rows = db.execute("SELECT id, title, text FROM passages WHERE path = ?", [path]).fetchall()
                db.executemany(
                    "INSERT INTO terms (terms, rowid, title, text) VALUES ('delete', ?, ?, ?)", map(_terms, rows)
                )
                db.execute("DELETE FROM passages WHERE path = ?", [path])
                db.execute("DELETE FROM files WHERE path = ?", [path])
            for path in (path for path in stamps if known.get(path) != stamps[path]):
                problems: list[str] = []
                passages = read_document(Path(path), problems, named=path in self.paths)
                for title, location, text in ((each["title"], each["location"], each["text"]) for each in passages):
                    name = " ".join(words(re.sub(r"\s*\(.*\)$", "", title)))
                    row = db.execute(
                        "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", [path, name, title, location, text]
                    )
                    db.execute(
                        "INSERT INTO terms (rowid, title, text) VALUES (?, ?, ?)", _terms((row.lastrowid, title, text))
                    )
                length = sum(len(each["text"]) for each in passages)
                db.execute("INSERT INTO files VALUES (?, ?, ?, ?)", [path, stamps[path], json.dumps(problems), length])
            return [problem for (row,) in db.execute("SELECT problems FROM files") for problem in json.loads(row)]

    def lengths(self) -> dict[str, int]:
        """The characters in each readable file."""
        with self._open() as db:
            return dict(db.execute("SELECT path, length FROM files WHERE length > 0 ORDER BY path"))

    def passages(self, path: str) -> list[Passage]:
        with self._open() as db:
            return [_passage(row) for row in db.execute(f"{_SELECT} WHERE path = ? ORDER BY id", [path])]

    def search(self, query: str, count: int, context: str = "", follow_titles: bool = True) -> list[Passage]:
        """The best passages for `query`. Among those that match it, ones that also suit `context` come first."""
        with self._open() as db:
            scores = _scores(db, query) if follow_titles else _matches(db, query)
            if context and context != query:
                wider = _scores(db, context)
                scores = {row: score + wider.get(row, 0) for row, score in scores.items()}
            best = sorted(scores, key=lambda row: (-scores[row], row))[:count]
            return [_passage(db.execute(f"{_SELECT} WHERE id = ?", [row]).fetchone()) for row in best]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.file, timeout=600)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise TercetError(
                f"Cannot use the index {self.file}: {error}. Make room, or delete it to rebuild it."
            ) from None


_SELECT = "SELECT title, location, text FROM passages"


def _passage(row: Sequence[str]) -> Passage:
    return {"title": row[0], "location": row[1], "text": row[2]}


def _terms(row: Sequence[object]) -> tuple[object, str, str]:
    return row[0], " ".join(words(str(row[1]))), " ".join(words(str(row[2])))


def _matches(db: sqlite3.Connection, query: str) -> dict[int, float]:
    """BM25, relative to the best match."""
    terms = (keywords(query) or words(query))[:64]
    # Quoted, so that nothing in a query is FTS syntax. A lone character of an unspaced script starts a pair.
    match = " OR ".join(f'"{term}"' + "*" * (len(term) == 1 and term > "\u0e00") for term in terms)
    ranking = f"SELECT rowid, -bm25(terms, {TITLE_WEIGHT}, 1) AS score FROM terms WHERE terms MATCH ?"
    ranking += " ORDER BY score DESC LIMIT 300"
    plain: dict[int, float] = dict(db.execute(ranking, [match])) if terms else {}
    best = max(plain.values(), default=1)
    return {row: score / best for row, score in plain.items()}


def _scores(db: sqlite3.Connection, query: str) -> dict[int, float]:
    """BM25, plus one hop: an answer often lies in a passage that the best match only mentions."""
    scores = _matches(db, query)
    for row in _mentioned(db, query[:2000]):
        scores[row] = scores.get(row, 0) + NAMED
    boosts: dict[int, float] = {}
    for leader in sorted(scores, key=scores.__getitem__, reverse=True)[:LEADERS]:
        name, text = db.execute("SELECT name, text FROM passages WHERE id = ?", [leader]).fetchone()
        for row in _mentioned(db, text, but=name):
            boosts[row] = max(boosts.get(row, 0), LINKED * scores[leader])
    return scores | {
        row: min(scores.get(row, 0) + boost, max(scores.get(row, 0), boost / LINKED * 0.99))
        for row, boost in boosts.items()
    }


def _mentioned(db: sqlite3.Connection, text: str, but: str = "") -> list[int]:
    """The passages whose title stands in `text`. A title that many share, such as a file's, points nowhere."""
    tokens = words(text)
    spans = {
        " ".join(tokens[start:end])
        for start in range(len(tokens))
        for end in range(start + 1, min(start + 10, len(tokens)) + 1)
        if end - start > 1 or (tokens[start] not in STOP_WORDS and not re.search(rf"\b{tokens[start]}\b", text))
    }
    query = "SELECT name, id FROM passages WHERE name IN (SELECT value FROM json_each(?)) LIMIT 2000"
    rows = db.execute(query, [json.dumps(sorted(spans))]).fetchall()
    names = [name for name, _ in rows]
    longest = {name for name in set(names) if not any(f" {name} " in f" {other} " for other in set(names) - {name})}
    return [row for name, row in rows if name in longest and name != but and names.count(name) <= 4]

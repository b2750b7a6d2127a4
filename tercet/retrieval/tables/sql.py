"""Read-only SQL over all rows of the tables. A query's database holds those tables and nothing else."""

import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import TypedDict

from tercet.errors import TercetError
from tercet.files import storable
from tercet.retrieval.blocks import numbered
from tercet.retrieval.tables import Table, describe, identifier

SECONDS = 10
MAX_ROWS = 200
MAX_CHARACTERS = 20_000  # of a result
MAX_VALUE_BYTES = 500_000
_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_REFUSED_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_FENCE = re.compile(r"\A```(?:sql\w*)?|```\Z", re.I)
_SUMMED = re.compile(r"""\b(?:sum|avg|total)\s*\(\s*(?:\w+\.)?(\w+|"[^"]+"|`[^`]+`|\[[^\]]+\])\s*\)""", re.I)
_TOKEN = re.compile(
    r"""
    '[^']*' | `[^`]*` | \[[^\]]*\] | --[^\n]* | /\*.*?\*/
    | (?:=|<>|\bLIKE|\bTHEN|\bELSE) \s* "[^"]*" | \bIN \s* \( \s* "[^()]* \)  # a value in the wrong quotes
    | "(?P<name>(?:[^"]|"")*)"
    | (?P<division>/) (?!\s*\d)
    """,
    re.I | re.S | re.X,
)


class QueryError(TercetError):
    """The message says what is wrong, and what the tables hold."""


class Rows(TypedDict):
    text: str  # a lone value, or a line of names and a line for each row
    count: int
    partial: bool
    location: str  # of the tables that were read
    notes: list[str]  # how those tables were taken, where that can change the result


class Database:
    """Loads a table, with the values that `rows` gives, when a query first names it."""

    def __init__(self, tables: Sequence[Table], rows: Callable[[Table], Iterable[Sequence[object]]]) -> None:
        self.tables = tables
        self._rows = rows
        self._loaded: set[str] = set()
        self._lock = threading.Lock()
        # An empty name gives a private file that SQLite deletes. A cached statement would skip the authorizer.
        self._db = sqlite3.connect("", check_same_thread=False, cached_statements=0)
        weakref.finalize(self, self._db.close)

    def query(self, sql: str) -> Rows:
        sql = _FENCE.sub("", storable(sql).strip())
        folded = sql.casefold().replace('""', '"')
        named = [
            table
            for table in self.tables
            if any(name.casefold() in folded for name in [table["name"], *table["aliases"]])
        ]
        read: set[tuple[str, str]] = set()
        with self._lock:
            for table in named:
                if table["name"] not in self._loaded:
                    self._load(table)
            try:
                names, rows, partial = self._run(_strict(sql), read)
            except (sqlite3.Error, MemoryError) as error:
                raise QueryError(self._explain(error, sql, named)) from None
        used = [table for table in named if table["name"].casefold() in {name for name, _ in read}]
        _refuse_sums_of_text(sql, used, read)
        return Rows(
            text=_text(names, rows, partial),
            count=len(rows),
            partial=partial,
            location="; ".join(table["location"] for table in used) or "SQL",
            notes=[note for table in used for note in _notes(table, read)] + _unread_twins(used, self.tables),
        )

    def _run(self, sql: str, read: set[tuple[str, str]]) -> tuple[list[str], list[list[str]], bool]:
        def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
            if action == sqlite3.SQLITE_READ:
                read.add((str(first).casefold(), str(second).casefold()))
            refused = action == sqlite3.SQLITE_FUNCTION and second in _REFUSED_FUNCTIONS
            return sqlite3.SQLITE_OK if action in _ALLOWED and not refused else sqlite3.SQLITE_DENY

        deadline = time.monotonic() + SECONDS
        self._db.set_authorizer(authorize)
        self._db.set_progress_handler(lambda: time.monotonic() > deadline, 200)
        usual_length = self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)
        cursor = self._db.cursor()
        try:
            cursor.execute(sql)
            if cursor.description is None:
                raise sqlite3.ProgrammingError("it is empty")
            names = [column[0] for column in cursor.description]
            rows: list[list[str]] = []
            room = MAX_CHARACTERS
            for values in cursor:
                cells = list(map(_shown, values))
                length = sum(map(len, cells))
                if len(rows) == MAX_ROWS or (rows and length > room):
                    return names, rows, True
                if length > room:
                    return names, [[cell[: room // len(cells)] for cell in cells]], True
                rows.append(cells)
                room -= length
            return names, rows, False
        finally:
            cursor.close()
            self._db.set_authorizer(None)
            self._db.set_progress_handler(None, 0)
            self._db.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, usual_length)

    def _load(self, table: Table) -> None:
        name = _quoted(table["name"])
        kinds = {"TEXT": "TEXT COLLATE NOCASE", "DATE": "TEXT", "INTEGER": "INTEGER", "REAL": "REAL"}
        definitions = ", ".join(f"{_quoted(column['name'])} {kinds[column['type']]}" for column in table["columns"])
        try:
            with self._db:
                self._db.execute("BEGIN")
                self._db.execute(f"CREATE TABLE {name} ({definitions})")
                insert = f"INSERT INTO {name} VALUES ({', '.join('?' for _ in table['columns'])})"
                if self._db.executemany(insert, self._rows(table)).rowcount != table["rows"]:
                    raise sqlite3.DataError("it has changed since this run indexed it")
                for alias in table["aliases"]:
                    self._db.execute(f"CREATE VIEW {_quoted(alias)} AS SELECT * FROM {name}")
        except sqlite3.Error as error:
            raise QueryError(f"{table['location']} cannot be loaded as a table ({error}).") from None
        self._loaded.add(table["name"])

    def _explain(self, error: Exception, sql: str, named: Sequence[Table]) -> str:
        problem = str(error) or "it needs too much memory"
        if problem == "interrupted":
            return f"The query was stopped after {SECONDS} seconds. Write a simpler one."
        if re.search("not authorized|authorization denied|may not be modified|one statement at a time", problem):
            return "Only one SELECT statement can be run: the tables are read-only, and no file can be reached."
        tables = self.tables if "no such table" in problem else named or self.tables
        listed = describe(tables, sql, 1500) or "There are none."
        return f"The query failed: {problem.rstrip('.')}. The dialect is SQLite's. The tables:\n{listed}"


def _refuse_sums_of_text(sql: str, tables: Sequence[Table], read: set[tuple[str, str]]) -> None:
    """SQLite adds up the digits that a text starts with, so 8:15 counts as 8 and $5 as 0."""
    for name in _SUMMED.findall(sql):
        name = name.strip('"`[]').casefold()
        columns = [
            column
            for table in tables
            for column in table["columns"]
            if column["name"].casefold() == name and (table["name"].casefold(), name) in read
        ]
        is_alias = re.search(rf"\bAS\s+\W?{re.escape(name)}(?!\w)", sql, re.I)
        if columns and not is_alias and all(column["type"] == "TEXT" for column in columns):
            cause = columns[0]["note"] or f"text, such as {', '.join(columns[0]['examples'][:3])}"
            raise QueryError(f"The column {columns[0]['name']} cannot be added up as it is: it is {cause}.")


def _unread_twins(used: Sequence[Table], tables: Sequence[Table]) -> list[str]:
    """A note on the tables that may be further parts of those that a query read."""

    def shape(table: Table) -> list[str]:
        return [table["path"], *(column["name"] for column in table["columns"])]

    shapes = list(map(shape, used))
    twins = [identifier(table["name"]) for table in tables if shape(table) in shapes and table not in used]
    listed = ", ".join(twins[:10]) + ", …" * (len(twins) > 10)
    return [f"The query did not read these tables, which have the same file and columns: {listed}."] if twins else []


def _strict(sql: str) -> str:
    """Avoid two wrong answers that SQLite gives without a word.

    It takes a misspelt "column" for a string, whose sum is 0, whereas in backticks that is an error. And it drops the
    fraction of sum(a) / count(*). Division by a written number stays whole, because year / 10 * 10 relies on it.
    """

    def respelt(found: re.Match[str]) -> str:
        if found["division"]:
            return "* 1.0 /"
        if found["name"] is None:
            return found[0]
        return _quoted(found["name"].replace('""', '"'))

    return _TOKEN.sub(respelt, sql)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _shown(value: object) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.13g}" if abs(value) < 1e13 else f"{value:.0f}"  # without the noise of binary fractions
    return " ".join(str(value).split())


def _text(names: list[str], rows: list[list[str]], partial: bool) -> str:
    if not rows:
        return ""
    lone = len(rows) == 1 and len(names) == 1
    lines = [" | ".join(cells) for cells in (rows if lone else [names, *rows])]
    if partial:
        lines.append(f"(The result is partial: it was cut after row {len(rows)}.)")
    return "\n".join(lines)


def _notes(table: Table, read: set[tuple[str, str]]) -> list[str]:
    notes = [
        f"{table['location']}, column {column['name']}: {column['note']}."
        for column in table["columns"]
        if column["note"] and (table["name"].casefold(), column["name"].casefold()) in read
    ]
    if table["surveyed"]["left_out"]:
        rows = numbered("row", table["surveyed"]["left_out"])
        notes.append(f"{table['location']}: totals, headings and closing remarks are left out ({rows}).")
    notes += [f"{table['location']}: {note}." for note in table["surveyed"]["notes"]]
    if table["path"].lower().endswith(".pdf"):
        notes.append(f"{table['location']}: a PDF marks no rows or columns, so they were inferred from its layout.")
        kinds = "".join(column["type"][0] for column in table["columns"])
        if seam := re.search(r".[IR](T)T*[IR]", kinds):  # labels and their figures, and then others
            name = table["columns"][seam.start(1)]["name"]
            notes.append(f"{table['location']}: the columns from {name} on may be another table, printed beside it.")
    return notes

"""The tables among the documents: their names, and how a planner is told of them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypedDict

from tercet.retrieval.passages import keywords
from tercet.retrieval.tables.columns import EXAMPLES, Column, Surveyed, unique

__all__ = ["Column", "Table", "catalogue", "describe", "identifier", "may_bear_on"]

# The words that columns are often called, and that SQLite does not take bare.
_RESERVED = frozenset(
    """add all alter and as between case check collate commit constraint create default delete distinct drop else escape
    except exists foreign from group having in index insert intersect into is join limit not nothing null on or order
    primary references returning select set table then to transaction union unique update using values when where
    """.split()  # noqa: SIM905
)


class Table(TypedDict):
    name: str
    location: str
    rows: int
    columns: list[Column]
    aliases: list[str]  # other spellings that a query may use
    path: str
    surveyed: Surveyed


def catalogue(files: Iterable[tuple[str, list[Surveyed]]]) -> list[Table]:
    """Give each table its SQL name: that of its file, and for a file's further tables that of their sheets too.

    Where a data file and a document have the same stem, the data file gets the name.
    """
    tables = []
    taken: set[str] = set()
    for path, found in sorted(files, key=lambda file: file[1][0]["in_text"]):
        stem = re.sub(r"(?i)^sqlite_", r"_\g<0>", Path(path).stem)  # SQLite keeps that prefix for itself
        for at, surveyed in enumerate(found):
            full_name = f"{stem}_{surveyed['sheet']}" if surveyed["sheet"] else stem
            table = Table(
                name=unique(full_name if at else stem, taken),
                location=", ".join(filter(None, [path, surveyed["part"]])),
                rows=surveyed["rows"],
                columns=[column for column in surveyed["columns"] if column["name"]],
                aliases=[full_name],
                path=path,
                surveyed=surveyed,
            )
            tables.append(table)
    for table in tables:
        spellings = [*table["aliases"], *(re.sub(r"\W+", "_", name) for name in [table["name"], *table["aliases"]])]
        table["aliases"] = [unique(name, taken) for name in spellings if name.casefold() not in taken]
    return tables


def describe(tables: Sequence[Table], question: str = "", limit: int = 6000) -> str:
    """A line for each table, within `limit` characters. Those that share words with the question come first."""
    lines: list[str] = []
    room = limit - 40  # for the last line
    for table in sorted(tables, key=lambda table: -_relevance(table, question)):
        line = _line(table, examples=True)
        if len(line) >= room:
            line = _line(table, examples=False)
        if len(line) >= room and lines:
            break
        lines.append(line if len(line) < room else f"{line[: room - 2]}…")
        room -= len(lines[-1]) + 1
    if len(lines) < len(tables):
        lines.append(f"({len(tables) - len(lines):,} more tables are not listed)")
    return "\n".join(lines)


def may_bear_on(table: Table, question: str) -> bool:
    """Whether the table is a data file's, or shares a word with the question. Documents hold many small tables."""
    return not table["surveyed"]["in_text"] or _relevance(table, question) > 0


def identifier(name: str) -> str:
    """A name as a query has to write it."""
    if re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _RESERVED:
        return name
    return '"' + name.replace('"', '""') + '"'


def _relevance(table: Table, question: str) -> int:
    asked = _roots(question) - {"many", "much", "all", "number", "per"}
    inside = " ".join(" ".join([column["name"], *column["examples"]]) for column in table["columns"])
    return 3 * len(asked & _roots(f"{table['name']} {table['surveyed']['heading']}")) + len(asked & _roots(inside))


def _roots(text: str) -> set[str]:
    return {word.removesuffix("s") for word in keywords(text)}


def _line(table: Table, examples: bool) -> str:
    columns = ", ".join(_column(column, examples) for column in table["columns"])
    heading = table["surveyed"]["heading"]
    under = f', under "{heading}"' if heading else ""
    return f"{identifier(table['name'])} ({table['rows']:,} rows{under}): {columns}"


def _column(column: Column, examples: bool) -> str:
    described = f"{identifier(column['name'])} {column['type']}"
    if "unit" in column:
        described += f" in {column['unit']}"
    values = [" ".join(value.split()) for value in column["examples"]]
    if not examples or not values:
        return described
    if column["type"] != "TEXT":
        return f"{described} (such as {values[0]})"
    quoted = ["'" + value.replace("'", "''") + "'" for value in values]
    if len(values) <= EXAMPLES:
        return f"{described} ({' | '.join(quoted)})"
    return f"{described} (such as {quoted[0]})"

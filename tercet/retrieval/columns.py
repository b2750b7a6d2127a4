"""The names and types of a table's columns, learnt in one pass over all of its rows."""

import re
from collections.abc import Iterator
from itertools import count
from typing import TypedDict

from tercet.retrieval.blocks import Grid, Row
from tercet.retrieval.chunks import storable
from tercet.retrieval.values import FORMS, Value

EXAMPLES = 8  # a column with no more values than this has them all listed
LONGEST_EXAMPLE = 40
_MISSING = frozenset(["n/a", "na", "#n/a", "null", "none", "nan", "-", "--", "–", "—", "?", "\\n"])
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt|totale|totaal|合計|合计|总计):?", re.I)
_DIGIT = re.compile(r"\d")
_SMALL_INTEGER = re.compile(r"0|[1-9][0-9]{0,17}")


class Column(TypedDict):
    name: str
    type: str  # INTEGER, REAL, DATE or TEXT
    examples: list[str]
    form: str  # the key in FORMS by which its cells are read; empty for text
    note: str  # what someone who computes with it has to know


class Surveyed(TypedDict):
    part: str
    sheet: str
    rows: int
    columns: list[Column]
    total: int  # the number of a last row that sums the others and is left out, or 0


def typed(column: Column, cell: str) -> Value | None:
    if not cell:
        return None
    return FORMS[column["form"]].parse(cell) if column["form"] else storable(cell)


def unique(name: str, taken: set[str]) -> str:
    """The name, numbered if need be. It is added to `taken`."""
    numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
    free = next(each for each in numbered if each.casefold() not in taken)
    taken.add(free.casefold())
    return free


class Survey:
    def __init__(self, grid: Grid, header: list[str]) -> None:
        self.grid = grid
        self.header = header
        self.cells = [_Cells() for _ in header]
        self.rows = 0
        self.total = 0

    def watch(self, rows: Iterator[Row]) -> Iterator[Row]:
        """Pass the rows on. Each is surveyed one step late, because the last may be a total."""
        last = None
        for row in rows:
            if last:
                self._add(last)
            last = row
            yield row
        if last and self.rows > 1 and _TOTAL.fullmatch(next(filter(None, last.cells))):
            self.total = last.number
        elif last:
            self._add(last)

    def is_prose(self) -> bool:
        """Records with only a title and a text are documents, with nothing to compute."""
        names = {name.casefold() for name in self.header}
        return "text" in names and names <= {"title", "text"}

    def result(self) -> Surveyed:
        taken: set[str] = set()
        columns = []
        for at, cells in enumerate(self.cells):
            name = self.header[at] if at < len(self.header) else ""
            if name or cells.examples:
                name = unique(storable(name) or f"column{at + 1}", taken)
            columns.append(cells.column(name, self.grid.decimal_comma))
        part, sheet = storable(self.grid.part), storable(self.grid.name)
        return Surveyed(part=part, sheet=sheet, rows=self.rows, columns=columns, total=self.total)

    def _add(self, row: Row) -> None:
        self.rows += 1
        self.cells.extend(_Cells() for _ in range(len(row.cells) - len(self.cells)))
        for cells, cell in zip(self.cells, row.cells, strict=False):
            if cell:
                cells.add(cell)


class _Cells:
    """What is known so far of one column."""

    def __init__(self) -> None:
        self.forms = list(FORMS)  # those that fit every value
        self.examples: dict[str, None] = {}
        self.values = 0
        self.words = 0  # cells such as "pending" among the values
        self.word = ""
        self.fractions = False
        self.doubtful = ""  # a value that the forms read differently

    def add(self, cell: str) -> None:
        if len(self.examples) <= EXAMPLES:
            self.examples[cell[:LONGEST_EXAMPLE]] = None
        if not self.forms or cell.casefold() in _MISSING:
            return
        if not _DIGIT.search(cell):
            self.words += 1
            self.word = cell[:LONGEST_EXAMPLE]
            return
        self.values += 1
        if _SMALL_INTEGER.fullmatch(cell) and FORMS[self.forms[-1]].type == "REAL":
            return  # the commonest case, which can change nothing
        read = {form: FORMS[form].parse(cell) for form in self.forms}
        self.forms = [form for form in self.forms if read[form] is not None]
        self.fractions = self.fractions or any(isinstance(value, float) for value in read.values())
        if len({read[form] for form in self.forms}) > 1:
            self.doubtful = cell

    def column(self, name: str, decimal_comma: bool) -> Column:
        column = Column(name=name, type="TEXT", examples=list(map(storable, self.examples)), form="", note="")
        if not self.forms or not self.values or self.words > self.values / 2:
            return column
        form = self.forms[0]
        in_doubt = self.doubtful and len(self.forms) > 1
        if in_doubt and form == "day first":
            return column | {"note": f"kept as text, because {self.doubtful} may have the day or the month first"}
        notes = []
        if in_doubt and decimal_comma:
            form = "decimal comma"
            notes.append(f"{self.doubtful} is taken for {FORMS[form].parse(self.doubtful)}")
        if self.words:
            notes.append(f"cells with words, such as {storable(self.word)!r}, count as NULL ({self.words:,} of them)")
        kind = FORMS[form].type
        values = [FORMS[form].parse(example) for example in self.examples]
        return column | {
            "type": "INTEGER" if kind == "REAL" and not self.fractions else kind,
            "examples": [str(value) for value in values if value is not None][:3],
            "form": form,
            "note": "; ".join(notes),
        }

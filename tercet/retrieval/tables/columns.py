"""The names and types of a table's columns, learnt in one pass over all of its rows."""

import pickle
import re
import tempfile
import unicodedata
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice, pairwise, repeat
from typing import NotRequired, TypedDict

from tercet.files import storable
from tercet.privacy.secrets import names_passwords
from tercet.retrieval.blocks import Grid, Row
from tercet.retrieval.tables.grids import LONGEST_NAME, PERIOD
from tercet.retrieval.tables.totals import row_kinds, total_label
from tercet.retrieval.tables.values import FORMS, Duration, Number, Value, unit_of

EXAMPLES = 8  # a column with no more values than this has them all listed
LONGEST_EXAMPLE = 40
LISTED = 20  # of the rows that a note names
LABEL_COLUMNS = 3  # in which labels may be written once for their groups
BATCH = 1000  # rows
SPOOL_BYTES = 100_000  # of a table, in memory
HOPELESS = 20  # a form that has failed this much more often than it has fitted is tried no more
_MISSING = frozenset(
    ["n/a", "na", "#n/a", "null", "none", "nan", "-", "--", "–", "—", "?", "\\n", "*", ".", "..", "...", "…"]
)
_DIGIT = re.compile(r"\d")
_ERROR = re.compile(r"#[A-Z/0_]+[!?]")  # such as #DIV/0!


class Column(TypedDict):
    name: str
    type: str  # INTEGER, REAL, DATE or TEXT
    examples: list[str]
    form: str  # the key in FORMS by which its cells are read; empty for text
    unit: NotRequired[str]
    note: str  # what someone who computes with it has to know


class Surveyed(TypedDict):
    """The result of a Survey: all that the index keeps of a table, besides its rows."""

    part: str
    sheet: str
    rows: int
    columns: list[Column]
    left_out: list[int]  # the numbers of the rows that are totals, headings or closing remarks
    notes: list[str]  # what else can make a result wrong
    in_text: bool
    heading: str


def _typed(column: Column, cell: str) -> Value | None:
    if not cell:
        return None
    if column["form"]:
        return FORMS[column["form"]].parse(cell)
    return unicodedata.normalize("NFC", storable(cell)).replace("\xa0", " ")  # or equal names would differ


def unique(name: str, taken: set[str]) -> str:
    """The name, numbered if need be. It is added to `taken`."""
    numbered = (name if number == 1 else f"{name}_{number}" for number in count(1))
    free = next(each for each in numbered if each.casefold() not in taken)
    taken.add(free.casefold())
    return free


class Survey:
    """Learns a table's columns while its rows pass by, and keeps the rows in a temporary file for SQL."""

    def __init__(self, grid: Grid, header: list[str]) -> None:
        self.grid = grid
        self.header = header
        self.doubt = grid.doubt
        self.cells = [_Cells() for _ in header]
        self.rows = 0
        self.left_out: list[int] = []
        self.falls_short = False
        self.derived: list[str] = []
        self.headings: dict[int, str] = {}  # by the first row under each, counted as SQL does
        self.carried: list[int] = []  # the columns whose labels are repeated down their groups
        # People add totals and remarks. Programs that write records do not.
        self.is_laid_out = grid.header is None or grid.in_text
        self._spool = tempfile.SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def watch(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Yield every row unchanged, and keep those that are data: totals, headings and remarks are only noted."""
        batch: list[list[str]] = []
        heading = (0, "")  # the column and the text of a label, in a row that was just left out
        for row, kind in row_kinds(rows, len(self.header)) if self.is_laid_out else zip(rows, repeat("data")):
            yield row
            (start, label), *others = islice((each for each in enumerate(row.cells) if each[1]), 2)
            is_kept = kind in ("data", "derived")
            # A plain label alone may also be a row that has no values, unless the table opens with one.
            if not others and self._may_head(start) and (not is_kept or not self.rows or 1 in self.headings):
                self.headings[self.rows + 1] = self._quoted(label)
            if not is_kept:
                self.falls_short |= kind == "excess"
                self.left_out.append(row.number)
                heading = (start, label if (row.bold or not others) and not total_label(row.cells) else "")
                continue
            if kind == "derived":
                self.derived.append(self._quoted(label))
            if heading[1] and heading[0] < start and not label[0].isdigit():
                row = row._replace(
                    cells=[heading[1] if at == heading[0] else each for at, each in enumerate(row.cells)]
                )
                self.headings.pop(self.rows + 1, None)
            heading = (0, "")
            self._add(row)
            batch.append(row.cells)
            if len(batch) == BATCH:
                pickle.dump(batch, self._spool)
                batch = []
        pickle.dump(batch, self._spool)
        pickle.dump(None, self._spool)

    def batches(self, columns: Sequence[Column]) -> Iterator[list[list[Value | None]]]:
        """The rows as SQL gets them, once `watch` has ended."""
        kept = [(at, column) for at, column in enumerate(columns) if column["name"]]
        for batch in self._spooled():
            yield [[_typed(column, cells[at]) for at, column in kept] for cells in batch]

    def _spooled(self) -> Iterator[list[list[str]]]:
        self._spool.seek(0)
        above = [""] * len(self.cells)
        for batch in iter(lambda: pickle.load(self._spool), None):
            for cells in batch:
                cells += [""] * (len(above) - len(cells))
                for at in self.carried:
                    if cells[at]:  # it opens a group, and so ends the inner ones
                        break
                    cells[at] = above[at]
                above = cells
            yield batch

    def is_table(self) -> bool:
        """Records with only a title and a text are documents, with nothing to compute."""
        names = {name.casefold() for name in self.header}
        is_prose = "text" in names and names <= {"title", "text"}
        return self.rows >= (2 if self.grid.in_text else 1) and not is_prose

    def result(self) -> Surveyed:
        taken: set[str] = set()
        columns: list[Column] = []
        # Columns that can be read in one way only show how the others write their numbers.
        settled = {cells.only_form() for cells in self.cells} - {""}
        decimal_comma = settled == {"decimal comma"} if len(settled) == 1 else self.grid.decimal_comma
        for at, cells in enumerate(self.cells):
            name = self.header[at] if at < len(self.header) else ""
            if name or cells.examples:
                name = unique(storable(name) or f"column{sum(bool(each['name']) for each in columns) + 1}", taken)
            columns.append(cells.column(name, decimal_comma))
        if self.is_laid_out:
            self._carry_labels(columns)
        part, sheet = storable(self.grid.part), storable(self.grid.name)
        return Surveyed(
            part=part,
            sheet=sheet,
            rows=self.rows,
            columns=columns,
            left_out=self.left_out,
            notes=list(map(storable, self._notes())),
            in_text=self.grid.in_text,
            heading=storable(self.grid.heading),
        )

    def _quoted(self, label: str) -> str:
        """Return a label for a note, whole or not at all, since a secret that is cut short cannot be hidden."""
        return "…" if len(label) > LONGEST_NAME or any(map(names_passwords, self.header)) else f"'{label}'"

    def _may_head(self, column: int) -> bool:
        return self.is_laid_out and len(self.header) > 1 and not any(each.filled for each in self.cells[:column])

    def _carry_labels(self, columns: Sequence[Column]) -> None:
        """Find the columns in which a label is written once for its group, and add a note to each that may be one.

        It is sure if no label comes twice, most labels have empty cells under them, and further labels follow.
        """
        named = [at for at, column in enumerate(columns) if column["name"]]
        is_label = [
            each["type"] in ("TEXT", "DATE") or all(map(PERIOD.fullmatch, each["examples"])) for each in columns
        ]
        for depth, at in enumerate(named[:-1][:LABEL_COLUMNS]):
            empty = self.rows - self.cells[at].filled
            if empty in (0, self.rows) or (depth and not is_label[at]):
                continue
            labels = [cells[at] and (*cells[: at + 1],) for cells in chain.from_iterable(self._spooled())]
            groups = sum(bool(label and not below) for label, below in pairwise(labels))
            is_once = labels[0] and 1 < len(set(labels)) - 1 == self.cells[at].filled < 2 * groups
            has_inner = any(is_label[each] for each in named[depth + 1 : depth + 3])
            if is_once and len(self.carried) == depth and is_label[at] and has_inner:
                self.carried.append(at)
                note = f"its {empty:,} empty cells are taken to repeat the label above them"
            elif not depth or (labels[0] and 4 * empty >= self.rows):
                note = f"it is empty in {empty:,} rows, which may belong to the label above them"
            else:
                continue
            columns[at]["note"] = "; ".join(filter(None, [columns[at]["note"], note]))

    def _notes(self) -> Iterator[str]:
        if self.falls_short:
            yield "its rows add up to less than its own total, so it may not list them all"
        if self.derived:
            listed = ", ".join(self.derived[:LISTED])
            yield f"these rows equal a sum or difference of rows above them, so a sum may count values twice: {listed}"
        groups = [
            f"{self.headings[start]} (rowid {start} to {end - 1})"
            for start, end in pairwise([*self.headings, self.rows + 1])
            if start < end
        ]
        if groups:
            listed = ", ".join(groups[:LISTED]) + ", …" * (len(groups) > LISTED)
            yield f"these lines may head groups, whose rows a filter by the heading misses: {listed}"
        names = list(filter(None, self.header))
        if names[2:] and names[0] in names[2:]:
            yield f"it has the column {names[0]} twice, so it may go on in the columns beside it"

    def _add(self, row: Row) -> None:
        if self.header and self.grid.unit == "line" and any(row.cells[len(self.header) :]):
            self.doubt = self.doubt or f"line {row.number} has more cells than the header"
        self.rows += 1
        self.cells.extend(_Cells() for _ in range(len(row.cells) - len(self.cells)))
        for cells, cell in zip(self.cells, row.cells, strict=False):
            if cell:
                cells.add(cell)


class _Cells:
    """The counts from which one column's type is chosen."""

    def __init__(self) -> None:
        self.fits = dict.fromkeys(FORMS, 0)  # for each form still in question, the values that it reads
        self.misfit: dict[str, str] = {}  # a value that a form cannot read
        self.fractional: set[str] = set()  # the forms that have read a fraction
        self.examples: dict[str, None] = {}
        self.filled = 0
        self.values = 0  # the cells with a digit
        self.words = 0  # the others, such as "pending"
        self.word = ""
        self.doubtful = ""  # a value that two forms read differently
        self.errors = 0  # among the words
        self.units: dict[str, None] = {}
        self.has_number = False  # a `Number`, which says nothing of how people type theirs
        self.has_duration = False  # or its cells may be times of day

    def add(self, cell: str) -> None:
        self.filled += 1
        if len(self.examples) <= EXAMPLES:
            self.examples[cell[:LONGEST_EXAMPLE]] = None
        if not self.fits or cell.casefold() in _MISSING:
            return
        if not _DIGIT.search(cell) or (cell[0] == "#" and _ERROR.fullmatch(cell)):
            self.words += 1
            self.errors += cell[0] == "#"
            self.word = cell[:LONGEST_EXAMPLE]
            return
        self.values += 1
        if isinstance(cell, Number):
            self.fits.pop("decimal comma", None)
            self.has_number = True
        readings = set()
        for form in list(self.fits):
            value = FORMS[form].parse(cell)
            if value is None:
                self.misfit[form] = cell[:LONGEST_EXAMPLE]
                if self.values > 2 * self.fits[form] + HOPELESS:
                    del self.fits[form]
                continue
            self.fits[form] += 1
            readings.add(value)
            if isinstance(value, float) and not value.is_integer():
                self.fractional.add(form)
            if form == "duration" and (isinstance(cell, Duration) or not 0 <= float(value) <= 24):
                self.has_duration = True
        if readings and (unit := unit_of(cell)):
            self.units[unit] = None
        if len(readings) > 1:
            self.doubtful = cell

    def only_form(self) -> str:
        """Return "decimal point" or "decimal comma" if just one of the two can read all of the cells."""
        forms = [form for form in ("decimal point", "decimal comma") if self.fits.get(form) == self.values]
        return forms[0] if len(forms) == 1 and not self.has_number else ""

    def column(self, name: str, decimal_comma: bool) -> Column:
        column = Column(name=name, type="TEXT", examples=list(map(storable, self.examples)), form="", note="")
        best = max(self.fits.values(), default=0)
        if 2 * best <= self.values or self.words - self.errors > self.values / 2:
            return column
        forms = [form for form in self.fits if self.fits[form] == best]
        form = forms[0]
        if best < self.values:
            misfit = storable(self.misfit[form])
            if misfit.startswith("0") and misfit.isdigit():  # codes, such as postcodes
                return column
            return column | {"note": f"kept as text because of {misfit!r}, so sums and comparisons may be wrong"}
        if len(self.units) > 1:
            return column | {"note": f"kept as text, because it mixes {' and '.join(list(self.units)[:3])}"}
        if form == "duration" and not self.has_duration:
            return column
        in_doubt = self.doubtful and len(forms) > 1
        if in_doubt and form == "day first":
            return column | {"note": f"kept as text, because {self.doubtful} may have the day or the month first"}
        notes = []
        if in_doubt and decimal_comma:
            form = "decimal comma"
            notes.append(f"{self.doubtful} is taken for {FORMS[form].parse(self.doubtful)}")
        if self.words:
            notes.append(f"cells with words, such as {storable(self.word)!r}, count as NULL ({self.words:,} of them)")
        kind = FORMS[form].type
        if form == "duration":
            column["unit"] = "hours"
            notes.append("durations are in hours, so 1:30 is 1.5")
        elif any(example.endswith("%") for example in self.examples):
            column["unit"] = "per cent"
        elif self.units:
            column["unit"] = next(iter(self.units))
        values = [FORMS[form].parse(example) for example in self.examples]
        return column | {
            "type": "INTEGER" if kind == "REAL" and form not in self.fractional else kind,
            "examples": [str(value) for value in values if value is not None][:3],
            "form": form,
            "note": "; ".join(notes),
        }

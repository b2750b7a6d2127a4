"""The tables of the ICDAR 2013 competition, row by row.

Arguments: the folder with its PDFs and their -str.xml files, and optionally a pattern for their names.
"""

import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

from lxml import etree

from tercet.retrieval import readers
from tercet.retrieval.blocks import Grid, Source
from tercet.retrieval.tables.grids import with_tables

HEADER_ROWS = 5  # the labels do not say which rows are the header


def plain(cells):
    """A row's filled cells with their columns, by their letters and digits."""
    texts = (re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", cell).casefold()) for cell in cells)
    return tuple((at, text) for at, text in enumerate(texts) if text)


def labelled(path):
    """Each table's pages, and its rows of several cells: as written, and with spanning labels repeated."""
    for table in etree.parse(path).iter("table"):
        rows = []
        for region in table.iter("region"):
            own, spanned = {}, {}
            for cell in region.iter("cell"):
                row, column = int(cell.get("start-row")), int(cell.get("start-col"))
                own.setdefault(row, {})[column] = cell.findtext("content") or ""
                for at in range(row, int(cell.get("end-row", row)) + 1):
                    spanned.setdefault(at, {})[column] = own[row][column]
            columns = sorted({column for cells in own.values() for column in cells})
            for at in sorted(own):
                forms = [plain(each[at].get(column, "") for column in columns) for each in (own, spanned)]
                rows += [forms] if len(forms[0]) > 1 else []
        yield {int(region.get("page")) for region in table.iter("region")}, rows


def judged(rows, found):
    """Right means that a table has just these rows, each cell in its column."""
    values = {text for forms in rows[1:] for _, text in forms[0]}
    verdict = None
    for got in found:
        for start in range(min(HEADER_ROWS + 1, len(rows))):
            wanted = [forms for forms in rows[start:] if forms not in rows[:start]]
            if len(got) == len(wanted) and all(row in forms for row, forms in zip(got, wanted, strict=True)):
                return "right"
        cells = {text for row in got for _, text in row}
        if 2 * len(cells & values) > len(cells):
            verdict = "differs"
    return verdict


def main(folder, pattern="*"):
    verdicts = Counter()
    for path in sorted(Path(folder).rglob(f"{pattern}.pdf")):
        labels = path.with_name(f"{path.stem}-str.xml")
        source = Source(path, "")
        grids = [each for each in with_tables(readers.read(source)) if isinstance(each, Grid)]
        named = {int(at) for each in source.problems if "SQL" in each for at in re.findall(r"\d+", each.split(":")[1])}
        for number, (pages, rows) in enumerate(labelled(labels), 1):
            near = [grid for grid in grids if int(grid.part.split()[1].strip(",")) in pages]
            found = [[cells for row in grid.rows if len(cells := plain(row.cells)) > 1] for grid in near]
            verdict = judged(rows, found) or ("named as a problem" if pages & named else "only text")
            verdicts[verdict] += 1
            if verdict != "right":
                print(f"{path.stem}, table {number}, page {min(pages)}: {verdict}")
    print(dict(verdicts))


if __name__ == "__main__":
    main(*sys.argv[1:])

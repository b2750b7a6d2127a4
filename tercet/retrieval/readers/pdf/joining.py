"""Joining the parts of a table that goes on below, in the next column or on the next page."""

import re
from collections.abc import Sequence

from tercet.retrieval.readers.pdf.geometry import FIGURE, Piece, gap
from tercet.retrieval.readers.pdf.parts import Part, Table, part_of
from tercet.retrieval.readers.pdf.regions import CAPTION
from tercet.retrieval.readers.pdf.rows import Body

MARGIN_LINES = 5  # of other text, between two parts of a table on either side of a page break
_CONTINUED = re.compile(r"\b(?:continu(?:ed|ación|ação|a)|cont[’'.]d?|suite|fortsetzung|vervolg)\b|[续続]", re.I)


def join_if_continued(earlier: Part, part: Part, between: Sequence[Piece], same_page: bool) -> bool:
    """Join the part to the table before it if it has the same columns, and that header or none. Return whether so."""
    table, own = earlier.table, part.table
    label, own_label = CAPTION.match(table.caption), CAPTION.match(own.caption)
    if own_label and not table.caption and not same_page and part.caption[0].top > part.lines[-1].top:
        own_label = None  # it stands under the last part of the table
    if label and own_label and label[0] == own_label[0]:
        between = []
    elif same_page and is_beside(earlier, part):  # a narrow table may run on in the page's next column
        if own.caption not in ("", table.caption) or not part.has_header or own.header != table.header:
            return False
        between, same_page = [], False
    elif own_label or (same_page and gap(earlier.lines[-1], part.lines[0]) > 6):
        return False
    between = [
        line
        for line in between
        if not (table.caption and line.text.startswith(table.caption)) and not _CONTINUED.search(line.text)
    ]
    if part.has_header and _has_names_of(table, own):
        if between or same_page:
            return False
    elif (part.has_header and part.is_sure) or len(between) > (2 if same_page else MARGIN_LINES):
        return False
    elif not _has_columns_of(earlier, part):
        if not part.has_header and not between and len(part.rows) > 2 and part.body.figures and earlier.body.figures:
            table.doubt = "rows follow it that do not keep to its columns"
        return False
    elif part.has_header:
        if between:
            return False
        whole = Body(part.body.region._replace(lines=part.lines), part.body.rules)
        part.rows, part.has_header = part_of(whole, []).rows, False
    elif any(len(line.parts) > 1 and FIGURE.fullmatch(line.parts[-1].text) for line in between) and same_page:
        table.doubt = "one of its rows does not keep to its columns"
    if len(part.rows) > 1 and _letters(part.rows[0]) == _letters(table.header):
        del part.rows[0]
    first, last = part.rows[0], earlier.rows[-1]
    if not same_page and len(first) == len(last) > 1 and _is_rest_of_row(first, earlier):
        last[:] = [f"{one} {other}".strip() for one, other in zip(last, first, strict=True)]
        del part.rows[0]
    table.caption = table.caption or (own.caption if CAPTION.match(own.caption) else "")
    part.table = table
    part.body.figures = part.body.figures | earlier.body.figures
    return True


def _has_names_of(table: Table, other: Table) -> bool:
    """A title may stand so close that it passes for the start of the first column's name."""
    (one, *ours), (two, *theirs) = _letters(table.header), _letters(other.header)
    is_titled = bool(one and two) and (one.endswith(two) or two.endswith(one))
    return ours == theirs and (one == two or is_titled)


def _is_rest_of_row(cells: Sequence[str], earlier: Part) -> bool:
    """Whether the page broke inside a row. Its figures are then on one side of the break, and its label may be."""
    figures = earlier.body.figures
    *others, last = (row for row in earlier.rows if len(row) > 1)
    here, there = (any(row[at] for at in figures) for row in (cells, last))
    # Only the cells that reach the foot of the page can go on.
    has_new_label = not here and cells[0] and 0 not in earlier.body.lines[-1].cells and not cells[0][0].islower()
    if (here and there) or has_new_label:
        return False
    always = bool(figures) and all(any(row[at] for at in figures) for row in others)
    return always or not cells[0] or (cells[0][0].islower() and not last[0][:1].islower())


def _has_columns_of(earlier: Part, part: Part) -> bool:
    """Facing pages may be shifted against each other."""
    ours, theirs = earlier.body.columns, part.body.columns
    if len(ours) != len(theirs):
        return False
    shift = theirs[0][0] - ours[0][0]
    return any(
        all(
            a[0] + by < sum(b) / 2 < a[1] + by or b[0] < sum(a) / 2 + by < b[1]
            for a, b in zip(ours, theirs, strict=True)
        )
        for by in (0, shift)
    )


def is_beside(one: Part, other: Part) -> bool:
    return other.lines[0].middle < one.lines[-1].middle


def _letters(header: Sequence[str]) -> list[str]:
    return ["".join(name.split()) for name in header]

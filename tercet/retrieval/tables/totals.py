"""The rows of a table that only sum others up, and that a query would count twice."""

import re
from collections.abc import Sequence
from math import isclose

from tercet.retrieval.blocks import Row
from tercet.retrieval.tables.values import FORMS

LONGEST_LABEL = 60
_WORDS = r"totals?|sum|summe|gesamt|ergebnis|totale|totaal|合計|合计|总计"
_TOTAL = re.compile(rf"(?:{_WORDS}):?", re.I)
_MAY_BE_TOTAL = re.compile(rf"\b(?:{_WORDS})\b", re.I)
_SURELY_TOTAL = re.compile(r"\b(?:(?:sub|grand|sous)[- ]?totals?|zwischensumme|gesamtsumme|小計|小计)\b", re.I)


def is_footer(cells: Sequence[str], columns: int) -> bool:
    """Whether a table's last row is a total or a remark."""
    first, *others = filter(None, cells)
    is_remark = not others and columns > 2 and (first.count(" ") >= 3 or not first[0].isalnum())
    return is_remark or bool(_TOTAL.fullmatch(first))


def is_subtotal(cells: Sequence[str], above: Sequence[Row]) -> bool:
    """Total is also a firm's name, so that word counts only where the rows `above` add up to this one."""
    labels = " | ".join(cell for cell in cells[:3] if len(cell) <= LONGEST_LABEL)
    if _SURELY_TOTAL.search(labels):
        return any(_numbers([cell], "decimal point") or _numbers([cell], "decimal comma") for cell in cells)
    if not _MAY_BE_TOTAL.search(labels) or not above:
        return False
    # One row can equal the next by chance. A total of one row at least leaves cells empty.
    if len(above) == 1 and sum(map(bool, cells)) >= sum(map(bool, above[0].cells)):
        return False
    for at, cell in enumerate(cells):
        column = [row.cells[at] for row in above if at < len(row.cells)]
        for form in ("decimal point", "decimal comma"):
            stated = sum(_numbers([cell], form))
            if stated and isclose(stated, sum(_numbers(column, form)), rel_tol=1e-4):
                return True
    return False


def _numbers(cells: Sequence[str], form: str) -> list[float]:
    plain = [cell.strip("*") for cell in cells]  # Markdown's bold
    return [value for value in map(FORMS[form].parse, plain) if isinstance(value, int | float)]

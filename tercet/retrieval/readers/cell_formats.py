"""The formats that change what a cell's number means: 0.15 may be 15%, $0.15 or a time, and 501 the code 00501."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from tercet.retrieval.readers.packages import Package, attribute, child
from tercet.retrieval.tables.values import UNIT

_BUILT_IN = {"9": "0%", "10": "0.00%", "45": "mm:ss", "47": "mm:ss.0"}
_TOKEN = re.compile(r'"(?P<quoted>[^"]*)"|\\(?P<escaped>.)|\[\$(?P<sign>[^\]-]*)[^\]]*\]|\[[^\]]*\]|[_*].|(?P<code>.)')


class CellFormat(NamedTuple):
    percent: bool = False
    before: str = ""  # a currency
    after: str = ""  # a currency or a unit
    digits: int = 0  # it is filled up with zeros to this many
    bold: bool = False
    duration: bool = False  # a time in it is a length of time, as in mm:ss

    def shown(self, number: float) -> str:
        """Return the number with all of its digits, so that a sum is the workbook's own."""
        if self.percent:
            return f"{plain_number(round(number * 100, 12))}%"
        sign, digits = "-" if number < 0 else "", plain_number(abs(number)).zfill(self.digits)
        return f"{sign}{self.before}{digits} {self.after}".strip()


def plain_number(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() else f"{number:.15g}"


def parse_format(code: str, bold: bool = False) -> CellFormat:
    """Read a format code such as `#,##0.00 "kr"`. Only its part for positive numbers counts."""
    positive = code.partition(";")[0]
    tokens = list(_TOKEN.finditer(positive))
    places = [at for at, token in enumerate(tokens) if token["code"] in ("0", "#", "?")]
    signs = "".join(token["code"] or "" for token in tokens).lower()
    if signs.startswith(("m:ss", "mm:ss")):
        return CellFormat(bold=bold, duration=True)
    if not places:
        return CellFormat(bold=bold)
    before, after = (
        "".join(filter(None, (group for token in side for group in token.groups()))).strip(" .")
        for side in (tokens[: places[0]], tokens[places[-1] + 1 :])
    )
    return CellFormat(
        percent=any(token["code"] == "%" for token in tokens),
        before=before + " " * before.isalpha() if UNIT.fullmatch(before) else "",
        after=after if UNIT.fullmatch(after) else "",
        digits=len(positive) if re.fullmatch("00+", positive) else 0,
        bold=bold,
    )


def chart_value(text: str, code: str) -> str:
    """A number in a chart's data, as its axis shows it."""
    try:
        number = float(text)
        if re.search("[dy]|mmm", "".join(token["code"] or "" for token in _TOKEN.finditer(code)), re.I):
            moment = datetime(1899, 12, 30) + timedelta(seconds=round(number * 86400))
            return moment.isoformat(" ").removesuffix(" 00:00:00")
    except (ValueError, OverflowError):
        return text
    return parse_format(code).shown(number)


def xlsx_formats(package: Package) -> dict[int, CellFormat]:
    """By the number of a cell's style, for those styles that have one of these formats."""
    if "xl/styles.xml" not in package:
        return {}
    styles = package.xml("xl/styles.xml")
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    weights = [child(font, "b") for font in styles.iterfind("{*}fonts/{*}font")]
    bold = {str(at) for at, b in enumerate(weights) if b is not None and attribute(b, "val") not in ("0", "false")}
    formats = [
        parse_format((_BUILT_IN | own).get(style.get("numFmtId", ""), ""), style.get("fontId") in bold)
        for style in styles.iterfind("{*}cellXfs/{*}xf")
    ]
    return {at: each for at, each in enumerate(formats) if any(each)}

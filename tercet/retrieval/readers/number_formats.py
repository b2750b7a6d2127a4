"""The formats of an .xlsx cell that change what its number means: 0.15 may be 15%, $0.15, and 501 the code 00501."""

import re
from typing import NamedTuple

from tercet.retrieval.readers.packages import Package

_BUILT_IN = {"9": "0%", "10": "0.00%"}
_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
_LOCALE = re.compile(r"\[\$([^\]-]*)[^\]]*\]|_.")
_CURRENCY = re.compile(r"[$€£¥₹]|USD|EUR|GBP|CHF")


class NumberFormat(NamedTuple):
    percent: bool
    currency: str
    digits: int  # it is filled up with zeros to this many

    def shown(self, number: float) -> str:
        """With all of its digits, so that a sum is the workbook's own."""
        if self.percent:
            return f"{plain(round(number * 100, 12))}%"
        if self.currency:
            return f"{'-' if number < 0 else ''}{self.currency}{plain(abs(number))}"
        return plain(number).zfill(self.digits)


def plain(number: float) -> str:
    return f"{number:.0f}" if number.is_integer() else f"{number:.15g}"


def number_formats(package: Package) -> dict[int, NumberFormat]:
    """By the number of a cell's style, for those styles that have one of these formats."""
    if "xl/styles.xml" not in package:
        return {}
    styles = package.xml("xl/styles.xml")
    own = {each.get("numFmtId", ""): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    codes = _BUILT_IN | own
    formats = [_parsed(codes.get(style.get("numFmtId", ""), "")) for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {at: each for at, each in enumerate(formats) if any(each)}


def _parsed(code: str) -> NumberFormat:
    positive = code.partition(";")[0]
    currency = _CURRENCY.search(_LOCALE.sub(r"\1", positive))
    digits = len(positive) if re.fullmatch("00+", positive) else 0
    return NumberFormat("%" in _LITERAL.sub("", positive), currency[0] if currency else "", digits)

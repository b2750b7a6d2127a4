"""Numbers, dates and durations, as people write them in cells."""

import re
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import NamedTuple

Value = int | float | str
LARGEST = 2**63  # of SQLite's integers
_CODES = "USD EUR GBP CHF JPY CNY RMB INR BRL CAD AUD NZD HKD SGD SEK NOK DKK PLN CZK HUF MXN ZAR KRW RUB AED"
CURRENCY = rf"[A-Z]{{0,3}}[$€£¥₹₩₽₺₪฿₫₴₦₱]|{_CODES.replace(' ', '|')}|kr\.?|zł|Kč|Ft|Rs\.?|Rp|RM|Fr\.|руб\.?|円|元"
_MEASURE = r"[kmµ]?g|[kcm]?m[²³]?|m?l|t|k?Wh?|h|min|ms|lbs?|oz|pcs|[kMG]B|°[CF]"
UNIT = re.compile(f"{CURRENCY}|{_MEASURE}")
_ORNAMENTS = re.compile(rf"^(?:{CURRENCY}) ?| ?(?:{CURRENCY}|%)$| (?:{_MEASURE})$")
_SCALED = re.compile(rf"(-?(?:{CURRENCY}) ?[\d.,]+) ?(k|K|m|M|million|B|bn|billion)")
_SCALES = {"k": 10**3, "m": 10**6, "b": 10**9}
_UNIT_OF = re.compile(rf"^[-−(+]?({CURRENCY})|(?<=[\d\s])({CURRENCY}|{_MEASURE})\)?$")
_NOTED = re.compile(r"^([\d.,]+[.,]\d\d+)\^\w$")  # a footnote, since no one raises 24.91 to a power in a table
_DURATION = re.compile(r"(-?)(\d+):([0-5]\d)(?::([0-5]\d))?")
_SPELLINGS = str.maketrans("−\xa0\u202f\u2009’０１２３４５６７８９．，－％￥", "-   '0123456789.,-%¥")
# A zero in front marks a code, such as a postcode, which is not a number.
_PLAIN = re.compile(r"0|[1-9][0-9]{0,17}")
_POINT = re.compile(r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[, ']\d{3})+|(?=\.\d))(?:\.\d*)?(?:[eE][-+]\d{1,3})?")
_COMMA = re.compile(r"(?:0|[1-9]\d*|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?(?:[eE][-+]\d{1,3})?")
_ISO = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)")
_TIME = re.compile(r",?[ T](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?(?: ?([AP])M)?Z?$", re.I)
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y")


class Duration(str):
    """A cell such as 8:15 that its workbook marks as a length of time, and not a time of day."""


class Number(str):
    """A number such as 1.125 in a workbook or in JSON, whose point is sure to be a decimal one."""


class Form(NamedTuple):
    """One way of writing a column's values."""

    type: str
    parse: Callable[[str], Value | None]


def unit_of(cell: str) -> str:
    """The currency or the measure that a number is written with."""
    found = None if cell[0].isdigit() and cell[-1].isdigit() else _UNIT_OF.search(cell)
    return found[1] or found[2] if found else ""


def _hours(cell: str) -> float | None:
    found = _DURATION.fullmatch(cell)
    return float(f"{found[1]}1") * (int(found[2]) + int(found[3]) / 60 + int(found[4] or 0) / 3600) if found else None


def _number(decimal: str, cell: str) -> int | float | None:
    if _PLAIN.fullmatch(cell):
        return int(cell)
    text = cell.translate(_SPELLINGS).strip("*†")  # the mark of a footnote, or Markdown's bold
    text = _NOTED.sub(r"\1", text) if "^" in text else text
    if text[-1:].isalpha() and (scaled := _SCALED.fullmatch(text)):
        amount = _number(decimal, scaled[1])
        return None if amount is None else round(float(amount) * _SCALES[scaled[2][0].lower()], 6)
    negative = text.startswith("(") and text.endswith(")")
    text = _ORNAMENTS.sub("", text[1:-1] if negative else text)
    negative = negative or text.startswith("-") or text.endswith("-")
    text = _ORNAMENTS.sub("", text.removeprefix("+").removeprefix("-").removesuffix("-"))
    if len(text) > 40 or not (_POINT if decimal == "." else _COMMA).fullmatch(text):
        return None
    digits = re.sub("[, ']" if decimal == "." else "[. ']", "", text).replace(",", ".")
    value = int(digits) if digits.isdigit() else float(digits)
    if isinstance(value, int) and value >= LARGEST:
        return None
    return -value if negative else value


def _date(order: str, cell: str) -> str | None:
    """In ISO form, which sorts and which SQLite's date functions take."""
    time = _TIME.search(cell)
    try:
        day = _day(order, cell[: time.start()] if time else cell)
        if not time:
            return day.date().isoformat()
        hour = int(time[1])
        if time[4]:
            hour = hour % 12 + (12 if time[4].upper() == "P" else 0)
        moment = day.replace(hour=hour, minute=int(time[2]), second=int(time[3] or 0))
    except ValueError:
        return None
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def _day(order: str, text: str) -> datetime:
    iso, numeric = _ISO.fullmatch(text), _NUMERIC_DATE.fullmatch(text)
    if iso:
        return datetime(int(iso[1]), int(iso[2]), int(iso[3]))
    if numeric:
        return datetime.strptime(" ".join(numeric.groups()), f"{order} {'%Y' if len(numeric[3]) == 4 else '%y'}")
    spelled = " ".join(re.split(r"[-,. ]+", text))
    for form in _NAMED_MONTHS if spelled.count(" ") == 2 else ():
        try:
            return datetime.strptime(spelled, form)
        except ValueError:
            continue
    raise ValueError(text)


FORMS = {
    "decimal point": Form("REAL", partial(_number, ".")),
    "decimal comma": Form("REAL", partial(_number, ",")),
    "day first": Form("DATE", partial(_date, "%d %m")),
    "month first": Form("DATE", partial(_date, "%m %d")),
    "duration": Form("REAL", _hours),
}

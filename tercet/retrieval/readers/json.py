"""JSON and JSON Lines. A list of objects is a table, and anything else is a line for each value."""

import json
import re
from collections.abc import Callable, Iterable, Iterator

from tercet.retrieval.blocks import Block, Grid, Row, Source, numbered
from tercet.retrieval.readers import text
from tercet.retrieval.tables.values import Number

MAX_COLUMNS = 500  # objects with more keys than this between them are not rows of one table

Records = Callable[[], Iterable[tuple[int, object]]]  # numbered values, which can be gone through twice


def read(source: Source) -> Iterator[Block | Grid]:
    return _whole(source) if source.path.suffix.lower() == ".json" else _lines(source)


def _loads(text: str) -> object:
    """Numbers stay as they are written."""
    return json.loads(text, parse_float=Number, parse_int=str)


def _whole(source: Source) -> Iterator[Block | Grid]:
    try:
        data = _loads(source.text())
    except json.JSONDecodeError as error:
        if re.search(r"\[\s*\{", error.doc[:200]):  # settings files often have comments, and hold no table
            source.lost(f"line {error.lineno}: not valid JSON, so it is searched as text but not offered to SQL.")
        yield from text.read(source)
        return
    for key, value in data.items() if isinstance(data, dict) else [("", data)]:
        if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield from _items(value, key)
        else:
            part = f"key {key}" if key and isinstance(value, dict) else ""
            yield from (Block(_line(name, cell), part=part) for name, cell in fields(value, key))


def _records(values: Records, unit: str, part: str = "", name: str = "") -> Iterator[Block | Grid]:
    columns: dict[str, None] = {}
    for _, value in values():
        columns |= dict.fromkeys(key for key, _ in fields(value))
    if len(columns) > MAX_COLUMNS:
        for number, value in values():
            yield Block("; ".join(_line(*field) for field in fields(value)), unit, number, part, record=True)
        return
    # Writers differ in the case and the spacing of a key.
    header = {key.strip().casefold(): key.strip() for key in reversed(columns)}
    order = list(dict.fromkeys(key.strip().casefold() for key in columns))

    def row(number: int, value: object) -> Row:
        cells = dict.fromkeys(order, "")
        for key, cell in fields(value):
            folded = key.strip().casefold()
            cells[folded] = f"{cells[folded]}, {cell}" if cells.get(folded) else cell
        return Row(number, list(cells.values()))

    yield Grid((row(*each) for each in values()), unit, part, name, [header[key] for key in order])


def fields(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each value under its path, such as `address.city`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from fields(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for number, item in enumerate(value, 1):
            yield from fields(item, f"{name}[{number}]")
    elif isinstance(value, list):
        yield name, ", ".join(map(_shown, value))
    else:
        yield name, _shown(value)


def _items(items: list[object], key: str) -> Iterator[Block | Grid]:
    return _records(lambda: enumerate(items, 1), "item", f"key {key}" if key else "", key)


def _shown(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, Number):
        return value
    return value.strip() if isinstance(value, str) else json.dumps(value)


def _line(name: str, cell: str) -> str:
    return f"{name}: {cell}" if name else cell


def _lines(source: Source) -> Iterator[Block | Grid]:
    bad: dict[int, str] = {}

    def values() -> Iterator[tuple[int, object]]:
        with source.open_text() as file:
            for number, line in enumerate(file, 1):
                try:
                    yield number, _loads(line.strip("\ufeff\x1a"))
                except json.JSONDecodeError:
                    if line.strip("\ufeff\x1a").strip():
                        bad[number] = line

    first = next(values(), None)
    if first is None or isinstance(first[1], list) or any(line.strip() in ("[", "{") for line in bad.values()):
        yield from _whole(source)  # one JSON value, under the wrong ending
        return
    for found in _records(values, "line"):
        yield found._replace(doubt="some of its lines are not valid") if bad and isinstance(found, Grid) else found
    yield from (Block(line, "line", number) for number, line in bad.items())
    if bad:
        source.lost(f"{numbered('line', list(bad))}: not valid JSON, and so read as plain text.")

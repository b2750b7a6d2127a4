"""JSON Lines: a record on each line."""

import json
from collections.abc import Iterator

from tercet.retrieval.blocks import Block, Grid, Source, numbered
from tercet.retrieval.readers.json import read as read_json
from tercet.retrieval.readers.json import records


def read(source: Source) -> Iterator[Block | Grid]:
    bad: dict[int, str] = {}

    def values() -> Iterator[tuple[int, object]]:
        with source.open_text() as file:
            for number, line in enumerate(file, 1):
                try:
                    yield number, json.loads(line.strip("\ufeff\x1a"), parse_float=str, parse_int=str)
                except json.JSONDecodeError:
                    if line.strip("\ufeff\x1a").strip():
                        bad[number] = line

    first = next(values(), None)
    if first is None or isinstance(first[1], list) or any(line.strip() in ("[", "{") for line in bad.values()):
        yield from read_json(source)  # one JSON value, under the wrong ending
        return
    yield from records(values, "line")
    yield from (Block(line, "line", number) for number, line in bad.items())
    if bad:
        source.lost(f"{numbered('line', list(bad))}: not valid JSON, and so read as plain text.")

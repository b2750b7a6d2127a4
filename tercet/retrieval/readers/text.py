"""Plain text and source code."""

from collections.abc import Iterator

from tercet.retrieval.blocks import Block, Source


def read(source: Source) -> Iterator[Block]:
    with source.open_text() as file:
        for number, line in enumerate(file, 1):
            yield Block(line, "line", number)

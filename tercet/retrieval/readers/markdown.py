"""Markdown, kept as it is written, except that a table's rows get their headers."""

from collections.abc import Iterator

from markdown_it import MarkdownIt

from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.grids import table_lines


def read(source: Source) -> Iterator[Block]:
    return blocks(source.text())


def blocks(text: str) -> Iterator[Block]:
    lines = text.split("\n")
    headings = set()
    table: dict[int, list[str]] = {}
    row = None
    for token in MarkdownIt().enable("table").disable("inline").parse(text):
        if token.type == "heading_open" and token.map:
            if token.map[1] - token.map[0] <= 2:  # more lines are front matter, whose last dashes look like a rule
                headings.add(token.map[0])
        elif token.type == "tr_open" and token.map:
            row = table.setdefault(token.map[0], [])
        elif token.type == "inline" and row is not None:
            row.append(token.content)
        elif token.type == "table_close":
            _label(table, lines)
            table, row = {}, None
    for at, line in enumerate(lines):
        yield Block(line, "line", at + 1, heading=at in headings)


def _label(table: dict[int, list[str]], lines: list[str]) -> None:
    lines[min(table) + 1] = ""  # the rule under the header
    for (at, cells), labelled in zip(table.items(), table_lines(table.values(), has_header=True), strict=True):
        # The parser drops the cells that a row has more than its header.
        if lines[at].replace("\\|", "").strip("| \t>").count("|") < len(cells):
            lines[at] = labelled

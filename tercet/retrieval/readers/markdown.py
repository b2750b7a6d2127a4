"""Markdown, kept as it is written, except that a table's rows get their headers."""

from collections.abc import Iterator

from markdown_it import MarkdownIt

from tercet.retrieval.blocks import Block, Source
from tercet.retrieval.tables.grids import table_blocks


def read(source: Source) -> Iterator[Block]:
    return blocks(source.text())


def blocks(text: str) -> Iterator[Block]:
    lines = text.split("\n")
    headings = set()
    table: dict[int, list[str]] = {}
    row = None
    rows: dict[int, Block] = {}
    for token in MarkdownIt().enable("table").disable("inline").parse(text):
        if token.type == "heading_open" and token.map:
            if token.map[1] - token.map[0] <= 2:  # more lines are front matter, whose last dashes look like a rule
                headings.add(token.map[0])
        elif token.type == "tr_open" and token.map:
            row = table.setdefault(token.map[0], [])
        elif token.type == "inline" and row is not None:
            row.append(token.content)
        elif token.type == "table_close":
            rows |= _labelled(table, lines)
            table, row = {}, None
    for at, line in enumerate(lines):
        yield rows.get(at, Block(line))._replace(unit="line", number=at + 1, heading=at in headings)


def _labelled(table: dict[int, list[str]], lines: list[str]) -> dict[int, Block]:
    rows = {min(table) + 1: Block("")}  # the rule under the header
    for (at, cells), block in zip(table.items(), table_blocks(table.values(), has_header=True), strict=True):
        # The parser drops the cells that a row has more than its header.
        is_whole = lines[at].replace("\\|", "").strip("| \t>").count("|") < len(cells)
        rows[at] = block if is_whole else block._replace(text=lines[at])
    return rows

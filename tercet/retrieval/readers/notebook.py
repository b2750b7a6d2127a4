"""A Jupyter notebook: its cells, and the text of their outputs."""

import json
import re
from collections.abc import Iterator
from typing import Any

from tercet.retrieval.blocks import PICTURES, Block, Source, Unreadable, numbered
from tercet.retrieval.readers import html, markdown


def read(source: Source) -> Iterator[Block]:
    notebook = json.loads(source.text())
    if "cells" not in notebook:
        raise Unreadable("is not a notebook of version 4. Open it in Jupyter and save it again.")
    for number, cell in enumerate(notebook["cells"], 1):
        text = "".join(cell.get("source", ""))
        lines = markdown.blocks(text) if cell.get("cell_type") == "markdown" else map(Block, text.split("\n"))
        yield from (line._replace(unit="cell", number=number) for line in lines)
        for output in cell.get("outputs", []):
            for line in re.sub(r"\x1b\[[\d;]*m", "", _output(source, output)).split("\n"):
                yield Block(line, "cell", number)
        yield Block("", "cell", number)
    kinds = [
        " ".join(kind for each in cell.get("outputs", []) for kind in each.get("data", {}))
        for cell in notebook["cells"]
    ]
    if pictures := [number for number, listed in enumerate(kinds, 1) if "image/" in listed]:
        source.lost(PICTURES.format(numbered("cell", pictures)))


def _output(source: Source, output: Any) -> str:
    if "evalue" in output:
        return f"{output.get('ename')}: {output['evalue']}"
    forms = output.get("data", {})
    if "text/html" in forms:  # a data frame's plain form leaves columns out
        return "\n".join(block.text for block in html.blocks("".join(forms["text/html"]), source))
    return "".join(forms.get("text/markdown") or forms.get("text/plain") or output.get("text", ""))

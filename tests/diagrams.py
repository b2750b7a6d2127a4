"""Redraws the diagrams in docs/architecture.md from the compiled graphs."""

import re

from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import ROOT

PAGE = ROOT / "docs" / "architecture.md"


def redrawn():
    drawings = (each.graph.get_graph().draw_mermaid(with_styles=False) for each in (chatchain, rewoo, chat))
    return re.sub(r"(?<=```mermaid\n)[^`]*", lambda _: next(drawings), PAGE.read_text())


if __name__ == "__main__":
    PAGE.write_text(redrawn())

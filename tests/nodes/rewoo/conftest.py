import pytest

from tercet.graphs.rewoo import build_graph
from tests.conftest import write


def ask(script, question="Which river?", options=None, **inputs):
    return build_graph(script.model, **options or {}).invoke({"question": question, **inputs})


@pytest.fixture
def docs():
    write("docs/ghent.md", "\ufeff# Ghent\r\n\r\nThe river through Ghent is the Scheldt.\r\n")
    return ["docs"]

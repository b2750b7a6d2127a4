import pytest

from tercet.graphs.rewoo import build_graph
from tests.conftest import write

RIVER = "The river through Ghent is the Scheldt"
COUNT = "SELECT COUNT(*) FROM orders WHERE status = 'open'"


def ask(script, question="Which river?", options=None, **inputs):
    return build_graph(script.model, **options or {}).invoke({"question": question, **inputs})


@pytest.fixture
def docs():
    write("docs/ghent.md", "\ufeff# Ghent\r\n\r\nThe river through Ghent is the Scheldt.\r\n")
    return ["docs"]


@pytest.fixture
def many():
    for number in range(30):
        text = f"Otters of pond{number} swim. They like {'otter ' * number}food. End{number} here."
        write(f"many/{number}.txt", text)
    return ["many"]


@pytest.fixture
def orders():
    rows = [f"{n},Supplier {n} of many fine goods,{'open' if n % 3 else 'closed'}" for n in range(1, 1201)]
    write("shop/orders.csv", "\n".join(["id,supplier,status", *rows]))
    return ["shop"]


@pytest.fixture
def book():
    write("book.txt", "\n\n".join(f"Event{n} happened. " + "Time went by. " * 30 for n in range(100)))
    return ["book.txt"]

"""Which form of edit a model can write: one coding phase for each small change, in each form that `build` asks for.

python -m benchmarks.build_edits MODEL [whole|functions|edits]...
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from tercet.graphs.chatchain import build_graph
from tercet.nodes.chatchain.company import CHANGING, FILES, load_company
from tercet.prompts import prompt

SHOP = '''"""Prices in a shop."""

TAX = 0.2


def net(prices):
    return sum(prices)


def total(prices):
    return round(net(prices) * (1 + TAX), 2)


def cheapest(prices):
    return max(prices)


def label(name, price):
    return f"{name}: {price}"


def greet(name):
    return "Hello " + name
'''
KEPT = "from shop import *; assert net([1, 2]) == 3 and total([10]) == 12 and cheapest and label and greet"
SETTINGS: dict[str, Any] = {"temperature": 0, "seed": 0, "max_output_tokens": 300}
TASKS = (
    "Make greet end with an exclamation mark: greet('Al') returns 'Hello Al!'.",
    "Add a function average(prices), which gives their mean: average([1, 3]) returns 2.0.",
    "cheapest gives the highest price. It must give the lowest: cheapest([3, 1]) returns 1.",
    "Put a dollar sign before the price in label: label('tea', 2) returns 'tea: $2'.",
    "Make net ignore negative prices: net([2, -1]) returns 2.",
    "Add a function count(prices), which gives how many there are: count([5, 5]) returns 2.",
    "Round net to two decimals: net([0.1, 0.2]) returns 0.3.",
    "Make greet strip spaces from the name: greet(' Al ') returns 'Hello Al'.",
    "Add a function dearest(prices), which gives the highest: dearest([1, 4]) returns 4.",
    "Write the name in capitals in label: label('tea', 2) returns 'TEA: 2'.",
)


def measure(model: str, form: str) -> str:
    configs = load_company("default").configs
    changing = configs[FILES[1]][CHANGING]
    lines = [line.replace("{reply_form}", prompt(f"chatchain.form_{form}")) for line in changing["phase_prompt"]]
    chain = {"chain": [{"phase": CHANGING, "phaseType": "SimplePhase"}]}
    company = configs | {FILES[0]: chain, FILES[1]: {CHANGING: changing | {"phase_prompt": lines}}}
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "old").mkdir()
        Path(scratch, "old/shop.py").write_text(SHOP)
        graph = build_graph(model, company=company, checks=[f"python -c '{KEPT}'"], allow=[scratch], **SETTINGS)
        inputs = [{"task": task, "source": f"{scratch}/old", "out": f"{scratch}/{n}"} for n, task in enumerate(TASKS)]
        results = graph.batch(inputs, {"max_concurrency": len(inputs)})
    right = sum(result["verdict"] == "verified" for result in results)
    calls, written = (sum(result["usage"][key] for result in results) for key in ("calls", "output_tokens"))
    return f"{form}: {right} of {len(TASKS)} right, {calls} calls, {written} tokens written"


if __name__ == "__main__":
    for name in sys.argv[2:] or ("whole", "functions", "edits"):
        print(measure(sys.argv[1], name), flush=True)

"""Calls and prompt characters for a 2 KB program that is approved at once."""

import tempfile

from tercet.graphs.chatchain import build_graph
from tests.scripted import PROGRAM, Script, block

if __name__ == "__main__":
    helpers = "".join(f"def times_{n}(number):\n    return number * {n}\n\n\n" for n in range(42))
    script = Script(code=block(helpers + PROGRAM))
    with tempfile.TemporaryDirectory() as folder:
        task = "Write a command-line program that doubles a number and prints the result."
        result = build_graph(script.model, allow=[folder]).invoke({"task": task, "out": folder})
    characters = sum(len(asked.text) for asked in script.asked)
    size = len(result["files"]["main.py"])
    print(f"{size} bytes, {result['verdict']}: {len(script.asked)} calls, {characters} characters")

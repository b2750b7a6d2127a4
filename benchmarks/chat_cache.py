"""How much of a long chat's prompts a provider could take from its cache, and how the store grows with tool calls."""

import json
import random
import tempfile
from itertools import count
from os.path import commonprefix
from pathlib import Path

from tercet import Agent, Team
from tercet.checkpoints import open_store
from tercet.graphs.chat import build_graph
from tests.nodes.chat.teams import ToolScript, calls

DICE = random.Random(1)


def text(length):
    """Random words, which compress worse than prose does."""
    return "".join(DICE.choices("abcdefghijklmnopqrstuvwxyz     ", k=length - 1)) + "."


def long_chat(turns, window, length=500, result=0, **rules):
    """The agents' requests. With a `result`, each turn first calls a tool that gives so many characters."""

    def look(number: int):
        return text(result)

    def speak(asked):
        is_due = result and asked.messages[-1]["role"] != "tool" and "to be cleared" not in asked.last
        return calls(("look", {"number": len(script.asked)})) if is_due else text(length)

    script, agents = ToolScript(speak=speak), [Agent(name, tools=[look] if result else []) for name in "ABC"]
    team = Team(agents, **{"speaker_selection_method": "round_robin", "max_round": turns, **rules})
    build_graph(script.model, team=team, context_window=window).invoke({"message": "Talk."})
    return [asked for asked in script.asked if asked.agent in "ABC"]


def cached_share(requests, skip=0):
    """The share of the prompts' characters that start as their agent's last prompt did, after the first `skip`."""
    last, shared, total = {}, 0, 0
    for number, asked in enumerate(requests):
        prompt = json.dumps(asked.messages)
        if number >= skip:
            same = commonprefix([prompt, last.get(asked.agent, "")])  # noqa: RUF071
            shared, total = shared + len(same), total + len(prompt)
        last[asked.agent] = prompt
    return shared / total


def stored_bytes(made, per_turn, window):
    """The store's size after so many tool calls with results of 4 KB."""
    numbers = count(1)

    def look(number: int):
        return text(4096)

    def speak(asked):
        if "to be cleared" in asked.last or (number := next(numbers)) % (per_turn + 1) == 0:
            return text(200)
        return calls(("look", {"number": number}))

    team = Team([Agent("A", tools=[look], max_tool_iterations=per_turn)], max_round=made // per_turn)
    with tempfile.TemporaryDirectory() as folder:
        with open_store(path := Path(folder, "runs.sqlite")) as store:
            graph = build_graph(ToolScript(speak=speak).model, store, team=team, context_window=window)
            result = graph.invoke({"message": "Look."})
        assert sum(len(each.get("tool_uses", [])) for each in result["messages"]) == made
        return path.stat().st_size


if __name__ == "__main__":
    for name, window, more in (
        ("500 characters", 32_768, {}),
        ("500 characters", 16_384, {}),
        ("500 characters", 8192, {}),
        ("300 characters", 8192, {"length": 300}),
        ("500 characters and a running summary", 16_384, {"running_summary": True}),
        ("500 characters, side by side", 16_384, {"speaker_selection_method": "parallel"}),
        ("500 characters and a tool's 1 KB", 32_768, {"result": 1024}),
    ):
        requests = long_chat(200, window, **more)
        full = next(number for number, asked in enumerate(requests) if "earlier messages" in asked.text)
        shares = f"{cached_share(requests):.1%} in all, {cached_share(requests, full):.1%} once it is full"
        print(f"200 turns, {name}, window of {window:,}: {shares}", flush=True)
    for name, per_turn, window in ("in one turn", 0, 32_768), ("in one turn", 0, 1_000_000), ("5 a turn", 5, 32_768):
        few, many = (stored_bytes(made, per_turn or made, window) for made in (50, 250))
        sizes = f"{few / 1e6:.2f} MB for 50 and {many / 1e6:.2f} MB for 250, which is {many / few:.1f} times"
        print(f"Tool calls {name}, window of {window:,}: {sizes}", flush=True)

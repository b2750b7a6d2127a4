"""A scripted programmer that calls tools, and a small project for it."""

import os
import subprocess

from langchain_core.messages import AIMessage, convert_to_openai_messages

from tercet.graphs.chatchain import build_graph
from tests.conftest import write
from tests.scripted import Script, ScriptedModel

SHOP = {
    "shop.py": "def total(prices):\n    return sum(prices[1:])\n\n\ndef count(prices):\n    return len(prices)\n",
    "tests/test_shop.py": "from shop import count\n\n\ndef test_count():\n    assert count([1]) == 1\n",
    "pytest.ini": "[pytest]\npythonpath = .\n",
}
NEW_TEST = "from shop import total\n\n\ndef test_total_has_the_first_price():\n    assert total([1, 2]) == 3\n"
TASK = {"task": "Totals are too low.", "source": "shop", "out": "out"}


def call(name, **arguments):
    return {"name": name, "args": arguments}


FIX = call("edit", path="shop.py", old="prices[1:]", new="prices")
TEST = call("write", path="tests/test_total.py", content=NEW_TEST)


class ToolModel(ScriptedModel):
    def bind_tools(self, tools, **options):
        return self.bind(tools=tools)

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **options):
        self.script.requests.append((convert_to_openai_messages(messages), [t["function"]["name"] for t in tools]))
        return super()._generate(messages, stop, run_manager)


class Engineer(Script):
    """Its `moves` are the programmer's replies in order, whatever the phase: text, a call, or a list of calls.

    The next move follows from the request alone, so that it is the same in a resumed run.
    """

    def __init__(self, *moves, **replies):
        super().__init__(**replies)
        self.moves, self.requests = moves, []

    def __call__(self, asked):
        if asked.agent != "Programmer" or not self.requests[-1][1]:
            return super().__call__(asked)
        self.asked.append(asked)
        number = sum(message["role"] == "assistant" for message in asked.messages)
        move = self.moves[min(number, len(self.moves) - 1)]
        if isinstance(move, str | AIMessage):
            return move
        calls = move if isinstance(move, list) else [move]
        return AIMessage("", tool_calls=[each | {"id": f"c{number}-{at}"} for at, each in enumerate(calls)])

    @property
    def model(self):
        return ToolModel(script=self)

    @property
    def own(self):
        return [asked for asked in self.asked if asked.agent == "Programmer"]

    @property
    def results(self):
        return [message["content"] for message in self.own[-1].messages if message["role"] == "tool"]

    @property
    def agents(self):
        return [asked.agent for asked in self.asked]


def shop(**more):
    for name, content in (SHOP | more).items():
        write(f"shop/{name}", content)


def git(*arguments, folder="shop"):
    alone = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", "-c", "user.name=A. Author", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(command, cwd=folder, env=alone, check=True, capture_output=True, text=True).stdout


def commit(message):
    git("init")
    git("add", "--all")
    git("commit", "-m", message)


def graph(script, saver=None, **options):
    return build_graph(script.model, saver, **{"sandbox": "none", "context_window": 128_000} | options)


def change(script, inputs=None, **options):
    return graph(script, **options).invoke(TASK | (inputs or {}))

"""Short ways to make a team, run it, and write a model's tool calls."""

import json

from langchain_core.messages import AIMessage

from tercet import Agent, Team
from tercet.graphs.chat import build_graph
from tests.scripted import Script, ScriptedModel


class ToolModel(ScriptedModel):
    def bind_tools(self, tools, **kwargs):
        return self


class ToolScript(Script):
    """Its model has tool calling of its own, so calls and results reach it as such."""

    @property
    def model(self):
        return ToolModel(script=self)


def team(names="ABC", **rules):
    return Team([Agent(name) if isinstance(name, str) else name for name in names], **rules)


def talk(script, members, text="Begin.", **settings):
    return build_graph(script.model, team=members, **settings).invoke({"message": text})


def speakers(result):
    return "".join(each["name"] for each in result["messages"][1:])


def tool_call(name, **arguments):
    return json.dumps({"tool": name, "arguments": arguments})


def calls(*made, text=""):
    """One reply with these (name, arguments) calls, as a server's own tool calling gives it."""
    listed = [{"name": name, "args": arguments, "id": f"c{n}"} for n, (name, arguments) in enumerate(made)]
    return AIMessage(text, tool_calls=listed)


def contents(result):
    return [each["content"] for each in result["messages"]]

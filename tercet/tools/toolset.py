"""The tools of one agent or one plan, by name. Every call is recorded, so it is never made twice."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from langgraph.errors import GraphBubbleUp

from tercet.checkpoints import migrations
from tercet.errors import InputError, TercetError
from tercet.prompts import prompt
from tercet.runtime.caller import Caller
from tercet.tools.external import Loadable, as_tool
from tercet.tools.results import Arguments, Invocation, Tool, ToolResult, failure, function_name, storable, tool_name
from tercet.tools.servers import Server

__all__ = ["Tool", "Toolset"]

_log = logging.getLogger(__name__)


class Toolset:
    def __init__(
        self, tools: Iterable[Loadable | Tool] = (), folder: str = "", handoffs: Mapping[str, str] | None = None
    ) -> None:
        """`handoffs` describes each agent who may take over. Nothing is started, so this suits a check of input."""
        self.tools: dict[str, Tool] = {}
        self.handoffs: dict[str, str] = {}  # for each transfer tool, its agent
        self._targets = handoffs or {}
        for number, agent in enumerate(self._targets, 1):
            name = function_name(f"transfer_to_{agent}")
            if name in self.handoffs or not name.removeprefix("transfer_to_").strip("_"):
                name = f"{name.rstrip('_')}_{number}"
            self.handoffs[name] = agent
        for given in tools:
            tool = _loaded(given, folder)
            if tool.name in self.tools or tool.name in self.handoffs:
                raise InputError(f"Two tools are named {tool.name}. Rename one of them.")
            self.tools[tool.name] = tool

    @property
    def schemas(self) -> list[dict[str, Any]]:
        """The tools as a model is shown them."""
        functions = [(tool.name, tool.description, tool.parameters) for tool in self.tools.values()]
        for name, agent in self.handoffs.items():
            description = prompt("tools.handoff", name=agent, description=self._targets[agent]).strip()
            functions.append((name, description, {"type": "object", "properties": {}}))
        keys = ("name", "description", "parameters")
        return [{"type": "function", "function": dict(zip(keys, each, strict=True))} for each in functions]

    def with_servers(self, servers: Mapping[str, Server], caller: Caller) -> "Toolset":
        """Return these tools and those of the MCP servers, each of which starts once for an invocation.

        A name that two sources share gets its server's as a prefix, and one that still collides gets a digest.
        """
        if not servers:
            return self
        from tercet.tools.client import tools_of  # the mcp package takes a second to import

        offered = [(name, tool) for name, server in servers.items() for tool in tools_of(name, server, caller)]
        taken = [*self.tools, *self.handoffs]
        sources = Counter([*taken, *(name for _, name in {(server, tool_name(tool.name)) for server, tool in offered})])
        wanted = [f"{server}_" * (sources[tool_name(tool.name)] > 1) + tool.name for server, tool in offered]
        counts, distinct = Counter([*taken, *map(tool_name, wanted)]), []
        for name, (_, tool) in zip(wanted, offered, strict=True):
            is_marked = counts[tool_name(name)] > 1 and (name != tool_name(name) or name in taken)
            description = tool.description if name.isascii() and not is_marked else f"{name}: {tool.description}"
            distinct.append(replace(tool, name=tool_name(name, is_marked), description=description, own_name=tool.name))
        return Toolset([*self.tools.values(), *distinct], handoffs=self._targets)

    def handoff(self, name: str) -> str | None:
        """The agent to whom a call of `name` hands over, if any. Models change a name's letter case."""
        folded = {tool.casefold(): agent for tool, agent in self.handoffs.items()}
        agent = self.handoffs.get(name) or folded.get(name.casefold())
        return agent if name not in self.tools else None

    def names_of(self, name: str) -> set[str]:
        """The names by which a user may know the tool."""
        return {name, self.tools[name].own_name or name} if name in self.tools else {name}

    def is_direct(self, name: str) -> bool:
        return name in self.tools and self.tools[name].direct

    def run(
        self,
        name: str,
        arguments: Arguments | str,
        caller: Caller,
        state: Mapping[str, Any] | None = None,
        label: str = "tool",
        call_id: str = "",
        variables: Mapping[str, Any] | None = None,
    ) -> ToolResult:
        """Call a tool, and return its result or its error. A text is given to the tool's only argument.

        A tool that asks for the state gets `state`, or else the graph's own.
        """
        call = Invocation(call_id, {}, state, caller, variables or {})
        recorded = caller.once(label, lambda: self._run(name, arguments, call))
        result: ToolResult = migrations.tool_result(recorded)
        return result

    def _run(self, name: str, arguments: Arguments | str, call: Invocation) -> ToolResult:
        tool = self.tools.get(name)
        if tool is None:
            return failure(f"there is no tool {name}. The tools are {', '.join([*self.tools, *self.handoffs])}.")
        try:
            named = _named(tool, arguments) if isinstance(arguments, str) else arguments
            result = tool.run(replace(call, id=call.id or call.caller.journal.key("tool call"), arguments=named))
        except GraphBubbleUp:  # interrupt(), or a spent budget
            raise
        except InputError as error:
            result = failure(str(error))
        except TercetError:  # a workflow inside the tool met an outage, and a resume will finish its work
            raise
        except Exception as error:  # a tool may raise anything, and that is its answer
            _log.debug("The tool %s raised %s", name, type(error).__name__)
            result = failure(f"{type(error).__name__}: {error}")
        stored: ToolResult = storable(result)
        return stored


def _loaded(given: Loadable | Tool, folder: str) -> Tool:
    if isinstance(given, Tool):
        return given
    from tercet.tools.langchain import from_langchain  # a chat without tools need not import ToolNode

    return from_langchain(as_tool(given, folder))


def _named(tool: Tool, text: str) -> Arguments:
    properties = list(tool.parameters.get("properties", {}))
    needed = tool.parameters.get("required") or properties[:1]
    if len(needed) > 1:
        raise InputError(f"{tool.name} takes a JSON object with {', '.join(needed)}.")
    return dict.fromkeys(needed, text)

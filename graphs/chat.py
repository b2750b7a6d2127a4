"""chat: the router picks a speaker, who may use tools, and so on until a rule ends the conversation."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph

from tercet.files import allowed_folders
from tercet.graphs import chatchain, rewoo
from tercet.models.settings import OBJECT, Settings
from tercet.nodes.chat.loading import as_json, check_restorable, load_team
from tercet.nodes.chat.router import after_router, route, summarize
from tercet.nodes.chat.speakers import after_agent, after_person, ask_person, speak
from tercet.nodes.chat.start import prepare, start
from tercet.nodes.chat.state import ChatInput, ChatOutput, ChatState, Options
from tercet.nodes.chat.team import Team
from tercet.nodes.chat.tools import after_tool, approve, call_tool
from tercet.runtime.node import node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow

__all__ = ["build_graph", "graph"]


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    team: Team | dict[str, Any] | str | Path | None = None,
    modules: str | Path | None = None,
    sandbox: str = "auto",
    allow: Iterable[str | Path] | None = None,
    **settings: Any,
) -> Workflow:
    """A `team` given here may use callables and run code. Its import paths are also looked for in `modules`."""
    own, folders = load_team(team) if team else None, allowed_folders(allow)
    if own and not isinstance(team, Team):
        check_restorable(own)
    beside = Path(team).parent if isinstance(team, str | Path) else Path()
    folder = str(Path(modules or beside).resolve())
    workflows = {
        "ask": lambda: rewoo.build_graph(allow=folders),
        "build": lambda: chatchain.build_graph(sandbox=sandbox, allow=folders),
    }
    options = Options(own, folder, sandbox, folders, workflows)

    builder: Builder = StateGraph(ChatState, Settings, input_schema=ChatInput, output_schema=ChatOutput)
    builder.add_node("start", node(start, "start", first=True))
    builder.add_node("router", node(partial(route, options), "router"))
    builder.add_node("agent", node(partial(speak, options), "chat"))
    builder.add_node("person", node(partial(ask_person, options), "chat"))
    builder.add_node("approve", node(approve, "tools"))
    builder.add_node("tools", node(partial(call_tool, options), "tools"))
    builder.add_node("summarize", node(partial(summarize, options), "summary"))

    builder.add_edge(START, "start")
    builder.add_edge("start", "router")
    builder.add_conditional_edges("router", after_router)
    builder.add_conditional_edges("agent", after_agent)
    builder.add_conditional_edges("person", after_person)
    builder.add_edge("approve", "tools")
    builder.add_conditional_edges("tools", after_tool)
    builder.add_edge("summarize", END)

    stored = {"team": own and as_json(own), "modules": folder, "sandbox": sandbox, "allow": folders}
    agents = own.agents if own else []
    objects = {f"{OBJECT}{agent.name}": agent.model for agent in agents if not isinstance(agent.model, str | None)}
    live = {"team": team} if isinstance(team, Team) else {}
    recipe = Recipe("chat", build_graph, partial(prepare, options), model, settings, stored, live, objects)
    return Workflow.compile(builder, checkpointer, recipe)


graph = build_graph()

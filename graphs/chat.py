"""chat: the router picks a speaker, who may use tools, and so on until a rule ends the conversation."""

from collections.abc import Callable, Iterable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore

from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.nodes.chat.router import after_router, route
from tercet.nodes.chat.scene import Options
from tercet.nodes.chat.speakers import after_agent, after_person, ask_person, speak
from tercet.nodes.chat.start import prepare, start
from tercet.nodes.chat.state import ChatInput, ChatOutput, ChatState
from tercet.nodes.chat.subteam import deliberate
from tercet.nodes.chat.summary import after_summary, summarize
from tercet.nodes.chat.tools import approve, call_tool, dispatch
from tercet.runtime.node import node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow
from tercet.teams.loading import Given, documents_of, load_team
from tercet.teams.powers import check_restorable
from tercet.teams.stored import as_json, model_objects
from tercet.teams.team import Team, all_agents

__all__ = ["build_graph", "graph"]


def _wired(options: Options) -> Builder:
    builder: Builder = StateGraph(ChatState, Settings, input_schema=ChatInput, output_schema=ChatOutput)
    builder.add_node("start", node(partial(start, options), "start", first=True))
    builder.add_node("router", node(partial(route, options), "router"))
    builder.add_node("agent", node(partial(speak, options), "chat"))
    builder.add_node("subteam", node(partial(deliberate, options), "chat"))
    builder.add_node("person", node(partial(ask_person, options), "chat"))
    builder.add_node("approve", node(partial(approve, options), "tools"))
    builder.add_node("tools", node(partial(call_tool, options), "tools", sent=True))
    builder.add_node("summarize", node(partial(summarize, options), "summary"))

    builder.add_edge(START, "start")
    builder.add_edge("start", "router")
    builder.add_conditional_edges("router", after_router)
    builder.add_conditional_edges("agent", after_agent, ["router", "agent", "approve", "tools"])
    builder.add_edge("subteam", "router")
    builder.add_conditional_edges("person", after_person)
    builder.add_conditional_edges("approve", dispatch, ["approve", "tools", "agent"])
    builder.add_edge("tools", "agent")
    builder.add_conditional_edges("summarize", after_summary)
    return builder


def _other(module: str, **options: Any) -> Workflow:
    """Another workflow, for an agent that has it as a tool. Most teams have none, and loading them is slow."""
    workflow: Workflow = import_module(f"tercet.graphs.{module}").build_graph(**options)
    return workflow


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    team: Given | None = None,
    modules: str | Path | None = None,
    sandbox: str = "auto",
    allow: Iterable[str | Path] | None = None,
    store: BaseStore | None = None,
    **settings: Any,
) -> Workflow:
    """A `team` given here may use callables and run code. Its import paths are also looked for in `modules`.

    `store` is LangGraph's long-term memory, for the tools that ask for it.
    """
    own = load_team(team) if team else None
    if own and not isinstance(team, Team):
        check_restorable(own)
    folders = list(dict.fromkeys(allowed_folders(allow) + (documents_of(own) if own else [])))
    beside = Path(team).parent if isinstance(team, str | Path) else Path()
    folder = str(Path(modules or beside).resolve())
    workflows: dict[str, Callable[..., Workflow]] = {
        "ask": partial(_other, "rewoo", allow=folders),
        "build": partial(_other, "chatchain", sandbox=sandbox, allow=folders),
        "chat": lambda inner: build_graph(team=inner, modules=folder, sandbox=sandbox, allow=folders),
    }
    options = Options(own, folder, sandbox, folders, workflows)

    stored = {"team": own and as_json(own), "modules": folder, "sandbox": sandbox, "allow": folders}
    # The stored form lacks a Team's callables, and any secret that was written out for an MCP server.
    is_live = isinstance(team, Team) or (own and any(agent.mcp_servers for agent in all_agents(own)))
    live = {"team": own} if is_live else {}
    objects = model_objects(own) if own else {}
    carried = () if own else ("team",)
    recipe = Recipe(
        "chat", build_graph, partial(prepare, options), model, settings, stored, live, objects, carried=carried
    )
    compiled = Workflow.compile(_wired(options), checkpointer, recipe)
    compiled.store = store
    # A team as an agent runs this same graph. Named here, Studio draws it and `get_state` can look inside it.
    compiled.nodes["subteam"].subgraphs = [_INNER]
    return compiled


_INNER = _wired(Options(None, "", "auto", [], {})).compile(name="chat")
graph = build_graph()

"""chat: the router picks a speaker, who may use tools, and so on until a rule ends the conversation."""

from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

from langgraph.graph import START, StateGraph
from langgraph.store.base import BaseStore

from tercet.models.settings import Settings
from tercet.nodes.chat.options import Options
from tercet.nodes.chat.parallel import fan_out, gather
from tercet.nodes.chat.router import after_router, route
from tercet.nodes.chat.speakers import after_agent, after_person, after_subteam, ask_person, deliberate, speak
from tercet.nodes.chat.start import check_input, start
from tercet.nodes.chat.state import ChatInput, ChatOutput, ChatState
from tercet.nodes.chat.summary import after_summary, summarize
from tercet.nodes.chat.tools import after_tools, approve, call_tool, dispatch
from tercet.runtime.workflow import Builder, Model, Saver, Workflow
from tercet.teams.loading import Given

__all__ = ["build_graph", "graph"]


def wire() -> Builder:
    builder: Builder = StateGraph(ChatState, Settings, input_schema=ChatInput, output_schema=ChatOutput)
    builder.add_node("start", start)
    builder.add_node("router", route)
    builder.add_node("agent", speak)
    builder.add_node("subteam", deliberate)
    builder.add_node("person", ask_person)
    builder.add_node("approve", approve)
    builder.add_node("tools", call_tool)
    builder.add_node("parallel", gather)
    builder.add_node("summarize", summarize)

    builder.add_edge(START, "start")
    builder.add_edge("start", "router")
    builder.add_conditional_edges("router", after_router)
    builder.add_conditional_edges("agent", after_agent, ["router", "agent", "approve", "tools", "parallel"])  # Sends
    builder.add_conditional_edges("subteam", after_subteam)
    builder.add_conditional_edges("person", after_person)
    builder.add_conditional_edges("approve", dispatch, ["approve", "tools", "agent", "parallel"])  # Sends
    builder.add_conditional_edges("tools", after_tools)
    builder.add_conditional_edges("parallel", fan_out, ["agent", "subteam", "approve", "tools", "router"])  # Sends
    builder.add_conditional_edges("summarize", after_summary)
    return builder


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
    options = Options(team, modules, sandbox, allow, _inner_graph)
    compiled = wire().compile(checkpointer, store=store, name="chat")
    # A team as an agent runs this same graph. Named here, Studio draws it and `get_state` can look inside it.
    compiled.nodes["subteam"].subgraphs = [_INNER]
    return Workflow.of(compiled, model, settings, options, check_input=check_input, rebuild=build_graph)


def _inner_graph(name: str, **options: Any) -> Workflow:
    """Build a workflow that runs inside a turn. Few teams have one, so its module is loaded only now."""
    workflow: Workflow = import_module(f"tercet.graphs.{name}").build_graph(**options)
    return workflow


_INNER = wire().compile(name="chat")
graph = build_graph()

"""ask: plan once, send the ready steps to workers wave after wave, then solve."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool
from langgraph.graph import END, START, StateGraph

from tercet.errors import InputError
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.nodes.rewoo.planner import after_plan, plan, review
from tercet.nodes.rewoo.schedule import next_wave, schedule
from tercet.nodes.rewoo.solver import solve
from tercet.nodes.rewoo.start import prepare, start
from tercet.nodes.rewoo.state import AskInput, AskOutput, AskState, Options
from tercet.nodes.rewoo.workers import work
from tercet.runtime.node import node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow
from tercet.tools.external import as_tool

__all__ = ["build_graph", "graph"]


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    tools: Iterable[BaseTool | Callable[..., Any] | str] = (),
    search_urls: Mapping[str, str] | None = None,
    concurrency: int = 8,
    allow: Iterable[str | Path] | None = None,
    **settings: Any,
) -> Workflow:
    """`tools` are further workers: LangChain tools, functions, `module:name` paths or langchain-community names."""
    if concurrency < 1:
        raise InputError("concurrency must be at least 1.")
    tools, folders = list(tools), allowed_folders(allow)
    loaded = {tool.name: tool for tool in map(partial(as_tool, folder=str(Path.cwd())), tools)}
    options = Options(loaded, dict(search_urls or {}), concurrency, folders)

    builder: Builder = StateGraph(AskState, Settings, input_schema=AskInput, output_schema=AskOutput)
    builder.add_node("start", node(start, "start", first=True))
    builder.add_node("plan", node(partial(plan, options), "plan"))
    builder.add_node("review", node(partial(review, options), "review"))
    builder.add_node("schedule", node(schedule, "schedule"))
    builder.add_node("worker", node(partial(work, options), "worker"))
    builder.add_node("solve", node(solve, "solve"))

    builder.add_edge(START, "start")
    builder.add_edge("start", "plan")
    builder.add_conditional_edges("plan", after_plan)
    builder.add_edge("review", "schedule")
    builder.add_conditional_edges("schedule", next_wave, ["worker", "plan", "solve"])
    builder.add_edge("worker", "schedule")
    builder.add_edge("solve", END)

    named = [tool for tool in tools if isinstance(tool, str)]
    stored = {"tools": named, "search_urls": options.search_urls, "concurrency": concurrency, "allow": folders}
    live = {"tools": tools} if named != tools else {}
    recipe = Recipe("rewoo", build_graph, partial(prepare, options), model, settings, stored, live)
    return Workflow.compile(builder, checkpointer, recipe)


graph = build_graph()

"""ask: plan once, send the ready steps to workers wave after wave, solve, and check the answer."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.graph import END, START, StateGraph

from tercet.errors import InputError
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.nodes.rewoo.planner import plan
from tercet.nodes.rewoo.review import after_plan, after_review, review
from tercet.nodes.rewoo.schedule import next_wave, schedule
from tercet.nodes.rewoo.solver import solve
from tercet.nodes.rewoo.start import prepare, start
from tercet.nodes.rewoo.state import AskInput, AskOutput, AskState, Options, upgrade
from tercet.nodes.rewoo.verifier import verify
from tercet.nodes.rewoo.workers import work
from tercet.retrieval.embedders import embedder_name
from tercet.retrieval.retriever import as_retriever
from tercet.runtime.node import node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow
from tercet.tools.external import Loadable
from tercet.tools.servers import read_servers, stored_servers
from tercet.tools.toolset import Toolset

__all__ = ["build_graph", "graph"]


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    tools: Iterable[Loadable] = (),
    mcp: str | Path | Mapping[str, Any] | None = None,
    retriever: object = None,
    embedder: str | Embeddings | None = None,
    search_urls: Mapping[str, str] | None = None,
    concurrency: int = 8,
    allow: Iterable[str | Path] | None = None,
    **settings: Any,
) -> Workflow:
    """`tools` and the tools of the `mcp` servers are further workers. `retriever` is searched as documents are."""
    if concurrency < 1:
        raise InputError("concurrency must be at least 1.")
    tools = list(tools)
    options = Options(
        tools=Toolset(tools, folder=str(Path.cwd())),
        servers=read_servers(mcp) if mcp else {},
        retriever=None if retriever is None else as_retriever(retriever),
        embedder=embedder_name(embedder) if isinstance(embedder, str) else embedder,
        search_urls=dict(search_urls or {}),
        concurrency=concurrency,
        allow=allowed_folders(allow),
    )

    builder: Builder = StateGraph(AskState, Settings, input_schema=AskInput, output_schema=AskOutput)
    builder.add_node("start", node(partial(start, options), "start", first=True))
    builder.add_node("plan", node(partial(plan, options), "plan"))
    builder.add_node("review", node(partial(review, options), "review"))
    builder.add_node("schedule", node(schedule, "schedule"))
    builder.add_node("worker", node(partial(work, options), "worker", sent=True))
    builder.add_node("solve", node(partial(solve, options), "solve"))
    builder.add_node("verify", node(verify, "verify"))

    builder.add_edge(START, "start")
    builder.add_edge("start", "plan")
    builder.add_conditional_edges("plan", after_plan)
    builder.add_conditional_edges("review", after_review)
    builder.add_conditional_edges("schedule", next_wave, ["worker", "plan", "solve"])
    builder.add_edge("worker", "schedule")
    builder.add_edge("solve", "verify")
    builder.add_edge("verify", END)

    stored, live = _arguments(options, tools, mcp)
    recipe = Recipe("rewoo", build_graph, partial(prepare, options), model, settings, stored, live, upgrade=upgrade)
    return Workflow.compile(builder, checkpointer, recipe)


def _arguments(options: Options, tools: list[Loadable], mcp: object) -> tuple[dict[str, Any], dict[str, Any]]:
    """The arguments that a run can store, and those that only this process has."""
    named = [tool for tool in tools if isinstance(tool, str)]
    stored: dict[str, Any] = {"tools": named, "mcp": None, "embedder": None}
    stored |= {"search_urls": options.search_urls, "concurrency": options.concurrency, "allow": options.allow}
    live: dict[str, Any] = {}
    if named != tools:
        live["tools"] = tools
    if options.retriever is not None:
        live["retriever"] = options.retriever
    if isinstance(options.embedder, Embeddings):
        live["embedder"] = options.embedder
    else:
        stored["embedder"] = options.embedder
    if isinstance(mcp, str | Path):
        stored["mcp"] = str(Path(mcp).expanduser().resolve())  # the file may hold secrets, so only its path is kept
    elif mcp:
        stored["mcp"], live["mcp"] = stored_servers(options.servers), mcp
    return stored, live


graph = build_graph()

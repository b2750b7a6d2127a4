"""ask: plan once, send the ready steps to workers wave after wave, solve, and check the answer."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.graph import END, START, StateGraph

from tercet.models.settings import Settings
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import plan
from tercet.nodes.rewoo.review import after_plan, after_review, review
from tercet.nodes.rewoo.schedule import next_wave, schedule
from tercet.nodes.rewoo.solver import solve
from tercet.nodes.rewoo.start import check_input, start
from tercet.nodes.rewoo.state import AskInput, AskOutput, AskState
from tercet.nodes.rewoo.verifier import verify
from tercet.nodes.rewoo.workers import work
from tercet.runtime.workflow import Builder, Model, Saver, Workflow
from tercet.tools.external import Loadable

__all__ = ["build_graph", "graph"]


def wire() -> Builder:
    builder: Builder = StateGraph(AskState, Settings, input_schema=AskInput, output_schema=AskOutput)
    builder.add_node("start", start)
    builder.add_node("plan", plan)
    builder.add_node("review", review)
    builder.add_node("schedule", schedule)
    builder.add_node("worker", work)
    builder.add_node("solve", solve)
    builder.add_node("verify", verify)

    builder.add_edge(START, "start")
    builder.add_edge("start", "plan")
    builder.add_conditional_edges("plan", after_plan)
    builder.add_conditional_edges("review", after_review)
    builder.add_conditional_edges("schedule", next_wave, ["worker", "plan", "solve"])  # one Send for each ready step
    builder.add_edge("worker", "schedule")
    builder.add_edge("solve", "verify")
    builder.add_edge("verify", END)
    return builder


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
    options = Options(tools, mcp, retriever, embedder, search_urls, concurrency, allow)
    compiled = wire().compile(checkpointer, name="rewoo")
    return Workflow.of(compiled, model, settings, options, check_input=check_input, rebuild=build_graph)


graph = build_graph()

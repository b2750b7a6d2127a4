"""ask: plan, send the ready steps to workers wave after wave, solve, and check each sentence of the answer.

Each node is a function from the state to an update. `by_size` gives four of them a second version for small models.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langgraph.graph import END, START, StateGraph

from tercet.models.settings import Settings
from tercet.nodes.rewoo import small
from tercet.nodes.rewoo.finish import finish
from tercet.nodes.rewoo.options import Options
from tercet.nodes.rewoo.planner import PLANNER, plan
from tercet.nodes.rewoo.review import after_plan, after_review, review
from tercet.nodes.rewoo.schedule import next_wave, schedule
from tercet.nodes.rewoo.small import by_size
from tercet.nodes.rewoo.solver import SOLVER, after_solve, mend, solve, write_sections
from tercet.nodes.rewoo.start import check_input, start
from tercet.nodes.rewoo.state import AskInput, AskOutput, AskState
from tercet.nodes.rewoo.verifier import after_verify, verify
from tercet.nodes.rewoo.workers import work, worker_of
from tercet.runtime.workflow import Builder, Model, Saver, Workflow
from tercet.tools.external import Loadable

__all__ = ["build_graph", "graph"]


def wire() -> Builder:
    builder: Builder = StateGraph(AskState, Settings, input_schema=AskInput, output_schema=AskOutput)
    builder.add_node("start", start)
    builder.add_node("plan", by_size(PLANNER, capable=plan, small=small.plan))
    builder.add_node("review", review)  # pauses for a person, with interrupt()
    builder.add_node("schedule", by_size(SOLVER, capable=schedule, small=small.schedule))
    builder.add_node("worker", by_size(worker_of, capable=work, small=small.work))
    builder.add_node("solve", by_size(SOLVER, capable=solve, small=small.solve))
    builder.add_node("write_sections", write_sections)
    builder.add_node("verify", verify)
    builder.add_node("mend", mend)
    builder.add_node("finish", finish)

    # Plan. A router's return type names the nodes that it can lead to.
    builder.add_edge(START, "start")
    builder.add_edge("start", "plan")
    builder.add_conditional_edges("plan", after_plan)
    builder.add_conditional_edges("review", after_review)
    # Fan out: next_wave returns one Send for each ready step, and the workers' updates meet again in `schedule`.
    builder.add_conditional_edges("schedule", next_wave, ["worker", "plan", "solve", "write_sections", "verify"])
    builder.add_edge("worker", "schedule")
    # Solve, and check.
    builder.add_conditional_edges("solve", after_solve)
    builder.add_edge("write_sections", "verify")
    builder.add_conditional_edges("verify", after_verify)
    builder.add_edge("mend", "verify")
    builder.add_edge("finish", END)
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

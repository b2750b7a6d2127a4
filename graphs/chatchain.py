"""build: a company's chain of phases, compiled to one node for each phase and a conditional loop for each cycle."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph

from tercet.models.settings import Settings
from tercet.nodes.chatchain.candidates import attempt, choose, fan_out, gather
from tercet.nodes.chatchain.delivery import deliver
from tercet.nodes.chatchain.loops import in_loop, loop_node
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases import phase_node
from tercet.nodes.chatchain.phases.background import background_node, improve_task
from tercet.nodes.chatchain.start import check_input, start
from tercet.nodes.chatchain.state import BuildInput, BuildOutput, BuildState
from tercet.runtime.node import Node
from tercet.runtime.workflow import Builder, Model, Saver, Workflow

__all__ = ["build_graph", "graph"]


def wire(options: Options) -> Builder:
    builder: Builder = StateGraph(BuildState, Settings, input_schema=BuildInput, output_schema=BuildOutput)
    company = options.company

    def add(name: str, node: Node) -> str:
        while name in builder.nodes:  # a chain may hold a phase twice
            name += "'"
        builder.add_node(name, node)
        return name

    # The stages in order. Each is the function that adds its edges, and its nodes.
    stages = [(_straight, [add("Start", start)])]
    if company.switches.self_improve:
        stages.append((_straight, [add("SelfImprove", improve_task)]))
    if company.switches.web_spider:
        from tercet.graphs import rewoo  # slow to load, and few companies need it

        stages.append((_straight, [add("WebSpider", background_node(rewoo.graph))]))
    for step in company.switches.chain:
        if step.Composition:
            head = add(step.phase, loop_node(step))
            stages.append((_loop, [head, *(add(inner.phase, phase_node(inner)) for inner in step.Composition)]))
        else:
            stages.append((_straight, [add(step.phase, phase_node(step))]))
        if options.may_try_several and step is company.first_solution():
            stages.append((_fan_out, [add("Candidates", gather), add("Candidate", attempt), add("Choose", choose)]))
    stages.append((_straight, [add("Deliver", deliver)]))

    builder.add_edge(START, "Start")
    for (connect, nodes), (_, following) in pairwise([*stages, (_straight, [END])]):
        connect(builder, nodes, following[0])
    return builder


def _straight(builder: Builder, nodes: list[str], after: str) -> None:
    builder.add_edge(nodes[0], after)


def _loop(builder: Builder, nodes: list[str], after: str) -> None:
    """The head starts a round or leaves the loop. A phase that settles the matter cuts its round short."""
    head, *body = nodes
    builder.add_conditional_edges(head, in_loop, {"next": body[0], "done": after})
    for phase, following in pairwise(body):
        builder.add_conditional_edges(phase, in_loop, {"next": following, "done": head})
    builder.add_edge(body[-1], head)


def _fan_out(builder: Builder, nodes: list[str], after: str) -> None:
    """Further solutions are written side by side, one Send for each, wave after wave."""
    head, candidate, choice = nodes
    builder.add_conditional_edges(
        head, partial(fan_out, candidate), {"next": candidate, "choose": choice, "done": after}
    )
    builder.add_edge(candidate, head)
    builder.add_edge(choice, after)


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    company: str | Path | dict[str, Any] = "default",
    checks: Iterable[str] = (),
    sandbox: str = "auto",
    install: bool = False,
    python: str | Path | None = None,
    candidates: int | None = None,
    allow: Iterable[str | Path] | None = None,
    **settings: Any,
) -> Workflow:
    """`company` is a preset or a ChatDev company folder. `checks` are shell commands that the project must pass.

    `python` is the project's own interpreter or environment, and `candidates` the most solutions that may be tried.
    """
    options = Options(company, checks, sandbox, install, python, candidates, allow)
    compiled = wire(options).compile(checkpointer, name="chatchain")
    return Workflow.of(compiled, model, settings, options, check_input=check_input, rebuild=build_graph)


graph = build_graph()

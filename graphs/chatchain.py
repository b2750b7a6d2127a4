"""build: a company's chain of phases, compiled to one node for each phase and a conditional loop for each cycle."""

from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph

from tercet.files import allowed_folders
from tercet.graphs import rewoo
from tercet.models.settings import Settings
from tercet.nodes.chatchain.company import load_company
from tercet.nodes.chatchain.delivery import deliver
from tercet.nodes.chatchain.loops import LoopHead, in_loop
from tercet.nodes.chatchain.phases import PhaseNode, improve_task, look_up_background
from tercet.nodes.chatchain.start import prepare, start
from tercet.nodes.chatchain.state import BuildInput, BuildOutput, BuildState, Options
from tercet.runtime.node import Step, node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow
from tercet.sandbox import Sandbox

__all__ = ["build_graph", "graph"]


def build_graph(
    model: Model = None,
    checkpointer: Saver = None,
    *,
    company: str | Path | dict[str, Any] = "default",
    checks: Iterable[str] = (),
    sandbox: str = "auto",
    install: bool = False,
    allow: Iterable[str | Path] | None = None,
    **settings: Any,
) -> Workflow:
    """`company` is a preset or a ChatDev company folder. `checks` are shell commands that the project must pass."""
    options = Options(
        load_company(company), Sandbox(sandbox), install, [checks] if isinstance(checks, str) else [*checks]
    )
    switches, folders = options.company.switches, allowed_folders(allow)
    builder: Builder = StateGraph(BuildState, Settings, input_schema=BuildInput, output_schema=BuildOutput)

    def add(name: str, step: Step, first: bool = False) -> str:
        while name in builder.nodes:  # a chain may hold a phase twice
            name += "'"
        builder.add_node(name, node(step, name, first=first))
        return name

    stages = [[add("Start", partial(start, options), first=True)]]
    if switches.self_improve:
        stages.append([add("SelfImprove", partial(improve_task, options))])
    if switches.web_spider:
        stages.append([add("WebSpider", partial(look_up_background, rewoo.graph))])
    for step in switches.chain:
        head = add(step.phase, (LoopHead if step.Composition else PhaseNode)(options, step))
        stages.append([head, *(add(inner.phase, PhaseNode(options, inner)) for inner in step.Composition)])
    stages.append([add("Deliver", partial(deliver, options))])

    builder.add_edge(START, stages[0][0])
    for (head, *body), after in zip(stages, [*(stage[0] for stage in stages[1:]), END], strict=True):
        if not body:
            builder.add_edge(head, after)
            continue
        builder.add_conditional_edges(head, in_loop, {"next": body[0], "done": after})
        for inner, following in pairwise(body):
            builder.add_conditional_edges(inner, in_loop, {"next": following, "done": head})
        builder.add_edge(body[-1], head)

    stored = {"company": options.company.configs, "checks": options.checks, "sandbox": sandbox, "install": install}
    recipe = Recipe(
        "chatchain", build_graph, partial(prepare, options, folders), model, settings, stored | {"allow": folders}
    )
    return Workflow.compile(builder, checkpointer, recipe)


graph = build_graph()

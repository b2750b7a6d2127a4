"""build: a company's chain of phases, compiled to one node for each phase and a conditional loop for each cycle."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph

from tercet.errors import InputError
from tercet.files import allowed_folders
from tercet.models.settings import Settings
from tercet.nodes.chatchain import loops
from tercet.nodes.chatchain.candidates import MAX_CANDIDATES, attempt, choose, fan_out, gather
from tercet.nodes.chatchain.company import load_company
from tercet.nodes.chatchain.delivery import deliver
from tercet.nodes.chatchain.phases import run_phase
from tercet.nodes.chatchain.phases.background import improve_task, look_up_background
from tercet.nodes.chatchain.start import prepare, start
from tercet.nodes.chatchain.state import BuildInput, BuildOutput, BuildState, Options, upgrade, with_all_files
from tercet.runtime.node import node
from tercet.runtime.workflow import Builder, Model, Recipe, Saver, Workflow
from tercet.sandbox import Sandbox
from tercet.verify import Setup

__all__ = ["build_graph", "graph"]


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
    if candidates is not None and (type(candidates) is not int or not 1 <= candidates <= MAX_CANDIDATES):
        raise InputError(f"candidates: expected a whole number from 1 to {MAX_CANDIDATES}.")
    checks = [checks] if isinstance(checks, str) else list(checks)
    python = str(Path(python).expanduser().absolute()) if python else None  # not resolved: a venv's is a link
    options = Options(load_company(company), Setup(Sandbox(sandbox), install, checks, python), candidates)
    folders = allowed_folders(allow)
    stored = {"company": options.company.configs, "checks": checks, "sandbox": sandbox, "install": install}
    stored |= {"python": python, "candidates": candidates, "allow": folders}
    checked = partial(prepare, options, folders)
    recipe = Recipe("chatchain", build_graph, checked, model, settings, stored, upgrade=upgrade, finish=with_all_files)
    return Workflow.compile(_wire(options), checkpointer, recipe)


def _wire(options: Options) -> Builder:
    builder: Builder = StateGraph(BuildState, Settings, input_schema=BuildInput, output_schema=BuildOutput)
    company = options.company

    def add(name: str, step: Callable[..., Any], *arguments: Any, **how: bool) -> str:
        while name in builder.nodes:  # a chain may hold a phase twice
            name += "'"
        builder.add_node(name, node(partial(step, options, *arguments), name, **how))
        return name

    # A stage is a node, or a loop's head and body, or the fan-out's three nodes.
    stages = [[add("Start", start, first=True)]]
    if company.switches.self_improve:
        stages.append([add("SelfImprove", improve_task)])
    if company.switches.web_spider:
        from tercet.graphs import rewoo  # slow to load, and few companies need it

        stages.append([add("WebSpider", look_up_background, rewoo.graph)])
    fans_out = options.candidates > 1 if options.candidates else company.switches.candidates
    fan: list[str] = []
    for step in company.switches.chain:
        head = add(step.phase, loops.head if step.Composition else run_phase, step)
        stages.append([head, *(add(inner.phase, run_phase, inner) for inner in step.Composition)])
        if fans_out and not fan and not step.Composition and company.kind(step.phase) == "code":
            fan = [add("Candidates", gather), add("Candidate", attempt, sent=True), add("Choose", choose)]
            stages.append(fan)
    stages.append([add("Deliver", deliver)])

    builder.add_edge(START, stages[0][0])
    for stage, (after, *_) in pairwise([*stages, [END]]):
        head, *body = stage
        if stage is fan:
            candidate, choice = body
            ways: dict[Hashable, str] = {"next": candidate, "choose": choice, "done": after}
            builder.add_conditional_edges(head, partial(fan_out, candidate), ways)
            builder.add_edge(candidate, head)
            builder.add_edge(choice, after)
        elif body:
            builder.add_conditional_edges(head, loops.in_loop, {"next": body[0], "done": after})
            for inner, following in pairwise(body):
                builder.add_conditional_edges(inner, loops.in_loop, {"next": following, "done": head})
            builder.add_edge(body[-1], head)
        else:
            builder.add_edge(head, after)
    return builder


graph = build_graph()

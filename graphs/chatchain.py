"""build: a company's chain of phases, compiled to one node for each phase and a conditional loop for each cycle."""

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from langgraph.graph import END, START, StateGraph

from tercet.models.settings import Settings
from tercet.nodes.chatchain.candidates import attempt, choose, fan_out, gather
from tercet.nodes.chatchain.company import Step
from tercet.nodes.chatchain.delivery import deliver
from tercet.nodes.chatchain.loops import in_loop, loop_node
from tercet.nodes.chatchain.options import Options
from tercet.nodes.chatchain.phases import phase_node
from tercet.nodes.chatchain.phases.background import background_node, improve_task
from tercet.nodes.chatchain.start import check_input, start
from tercet.nodes.chatchain.state import BuildInput, BuildOutput, BuildState
from tercet.nodes.chatchain.tools import after_tool, run_tool
from tercet.runtime.node import Node
from tercet.runtime.workflow import Builder, Model, Saver, Workflow

__all__ = ["build_graph", "graph"]

Route = Callable[[BuildState], Any] | None
Edges = dict[str, tuple[Route, dict[Hashable, str]]]  # from each node: what chooses its way, and where each way leads


def wire(options: Options) -> Builder:
    builder: Builder = StateGraph(BuildState, Settings, input_schema=BuildInput, output_schema=BuildOutput)
    company = options.company
    with_tools: list[str] = []  # the phases in which the programmer may call tools

    def add(name: str, node: Node) -> str:
        while name in builder.nodes or (name == "Tools" and company.switches.tools):  # a chain may hold a phase twice
            name += "'"
        builder.add_node(name, node)
        return name

    def add_phase(step: Step) -> str:
        name = add(step.phase, phase_node(step))
        if company.may_use_tools(step.phase):
            with_tools.append(name)
        return name

    # The stages in order. Each is the function that gives its edges, and its nodes.
    stages = [(_straight, [add("Start", start)])]
    if company.switches.self_improve:
        stages.append((_straight, [add("SelfImprove", improve_task)]))
    if company.switches.web_spider:
        from tercet.graphs import rewoo  # slow to load, and few companies need it

        stages.append((_straight, [add("WebSpider", background_node(rewoo.graph))]))
    for step in company.switches.chain:
        if step.Composition:
            head = add(step.phase, loop_node(step))
            stages.append((_loop, [head, *map(add_phase, step.Composition)]))
        else:
            stages.append((_straight, [add_phase(step)]))
        if options.may_try_several and step is company.first_solution():
            stages.append((_fan_out, [add("Candidates", gather), add("Candidate", attempt), add("Choose", choose)]))
    stages.append((_straight, [add("Deliver", deliver)]))

    builder.add_edge(START, "Start")
    for (connect, nodes), (_, following) in pairwise([*stages, (_straight, [END])]):
        for node, (route, targets) in connect(nodes, following[0]).items():
            if node in with_tools:
                builder.add_conditional_edges(node, partial(_tools_first, route), targets | {"tools": "Tools"})
            elif route:
                builder.add_conditional_edges(node, route, targets)
            else:
                builder.add_edge(node, targets["next"])
    if with_tools:
        builder.add_node("Tools", run_tool)
        builder.add_conditional_edges("Tools", after_tool, ["Tools", *with_tools])
    return builder


def _straight(nodes: list[str], after: str) -> Edges:
    return {nodes[0]: (None, {"next": after})}


def _loop(nodes: list[str], after: str) -> Edges:
    """The head starts a round or leaves the loop. A phase that settles the matter cuts its round short."""
    head, *body = nodes
    within: Edges = {phase: (in_loop, {"next": following, "done": head}) for phase, following in pairwise(body)}
    return {head: (in_loop, {"next": body[0], "done": after}), **within, body[-1]: (None, {"next": head})}


def _fan_out(nodes: list[str], after: str) -> Edges:
    """Further solutions are written side by side, one Send for each, wave after wave."""
    head, candidate, choice = nodes
    waves: Edges = {head: (partial(fan_out, candidate), {"next": candidate, "choose": choice, "done": after})}
    return waves | _straight([candidate], head) | _straight([choice], after)


def _tools_first(route: Route, state: BuildState) -> Any:
    """A phase goes on only when the programmer's calls have run, and it has given its last reply."""
    return "tools" if state.get("turn") else route(state) if route else "next"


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

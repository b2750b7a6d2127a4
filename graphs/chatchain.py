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

Route = Callable[[BuildState], Any]
Ways = dict[Hashable, str]  # for each answer of a route, the node that it leads to


def wire(options: Options) -> Builder:
    builder: Builder = StateGraph(BuildState, Settings, input_schema=BuildInput, output_schema=BuildOutput)
    company = options.company
    with_tools: list[str] = []  # the phases in which the programmer may call tools

    def add_node(name: str, node: Node) -> str:
        while name in builder.nodes or (name == "Tools" and company.switches.tools):  # a chain may hold a phase twice
            name += "'"
        builder.add_node(name, node)
        return name

    def add_phase(step: Step) -> str:
        name = add_node(step.phase, phase_node(step))
        if company.may_use_tools(step.phase):
            with_tools.append(name)
        return name

    def add_edges(node: str, ways: Ways, route: Route | None = None) -> None:
        """Lead on from a node: to `next`, or the way that `route` chooses. A programmer's calls come first."""
        if node in with_tools:
            builder.add_conditional_edges(node, partial(_tools_first, route), ways | {"tools": "Tools"})
        elif route:
            builder.add_conditional_edges(node, route, ways)
        else:
            builder.add_edge(node, ways["next"])

    # The nodes, in stages. A stage is one step, a loop's head with its phases, or the three nodes of a fan-out.
    stages = [[add_node("Start", start)]]
    if company.switches.self_improve:
        stages.append([add_node("SelfImprove", improve_task)])
    if company.switches.web_spider:
        from tercet.graphs import rewoo  # slow to load, and few companies need it

        stages.append([add_node("WebSpider", background_node(rewoo.graph))])
    fan: list[str] = []
    for step in company.switches.chain:
        if step.Composition:
            stages.append([add_node(step.phase, loop_node(step)), *map(add_phase, step.Composition)])
        else:
            stages.append([add_phase(step)])
        if options.may_try_several and step is company.first_solution():
            fan = [add_node("Candidates", gather), add_node("Candidate", attempt), add_node("Choose", choose)]
            stages.append(fan)
    stages.append([add_node("Deliver", deliver)])

    # The edges, from each stage to the first node of the one after it.
    builder.add_edge(START, "Start")
    for (head, *body), (after, *_) in pairwise([*stages, [END]]):
        if head in fan:  # one Send for each further solution, wave after wave
            candidate, choice = body
            add_edges(head, {"next": candidate, "choose": choice, "done": after}, partial(fan_out, candidate))
            builder.add_edge(candidate, head)
            builder.add_edge(choice, after)
        elif body:  # the head starts a round or leaves, and a phase that settles the matter cuts its round short
            add_edges(head, {"next": body[0], "done": after}, in_loop)
            for phase, following in pairwise(body):
                add_edges(phase, {"next": following, "done": head}, in_loop)
            add_edges(body[-1], {"next": head})
        else:
            add_edges(head, {"next": after})
    if with_tools:
        builder.add_node("Tools", run_tool)
        builder.add_conditional_edges("Tools", after_tool, ["Tools", *with_tools])
    return builder


def _tools_first(route: Route | None, state: BuildState) -> Any:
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

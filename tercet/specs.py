"""What the command line, batches, the servers and the viewer need to know of each workflow.

It is plain data, so that reading it loads no graph.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Spec:
    command: str  # its name on the command line, in a batch and in the list of runs
    graph: str  # its module in tercet.graphs, and its name on a server
    description: str
    text: str  # the input that holds the user's own words
    inputs: tuple[str, ...]
    options: tuple[str, ...]  # the arguments of build_graph that a user can give
    outputs: Mapping[str, Any]  # the result's keys, each with its value until the run has one
    paths: tuple[str, ...] = ()  # the inputs that name files or folders
    shaping: tuple[str, ...] = ()  # the options that decide which nodes the graph has
    # The options that only a server's operator may choose, each with its flag.
    operators: Mapping[str, str] = field(default_factory=dict)
    # The options that are never taken over from a stored run: a request must not gain them by resuming one.
    privileges: tuple[str, ...] = ()


BUILD = Spec(
    command="build",
    graph="chatchain",
    description="Have a software team write and test a program, or change an existing project in a copy.",
    text="task",
    inputs=("task", "name", "org", "source", "out", "unattended"),
    options=("company", "checks", "sandbox", "install", "python", "candidates"),
    outputs={
        "verdict": "",
        "report": {},
        "summary": "",
        "path": "",
        "base": "",
        "files": {},
        "changed": {},
        "diffstat": "",
        "review_rounds": 0,
        "loops": {},
        "notes": [],
    },
    paths=("source", "out"),
    shaping=("company", "candidates"),
    operators={
        "company": "--config",
        "checks": "--check",
        "sandbox": "--sandbox",
        "install": "--install",
        "python": "--python",
        "candidates": "--candidates",
    },
    privileges=("sandbox", "install"),
)
ASK = Spec(
    command="ask",
    graph="rewoo",
    description="Research a question in documents or on the web, and answer it with citations.",
    text="question",
    inputs=("question", "messages", "docs", "search", "plan", "short", "sources_only", "review_plan"),
    options=("tools", "mcp", "embedder", "concurrency"),
    outputs={
        "answer": "",
        "basis": "",
        "short": False,
        "partial": False,
        "steps": [],
        "sources": [],
        "support": [],
        "notes": [],
    },
    paths=("docs",),
    operators={"tools": "--tool", "mcp": "--mcp", "embedder": "--embedder", "concurrency": "--concurrency"},
)
CHAT = Spec(
    command="chat",
    graph="chat",
    description="Let a team of agents talk until a rule ends the conversation.",
    text="message",
    inputs=("message", "messages", "context_variables"),
    options=("team", "sandbox"),
    outputs={"messages": [], "summary": "", "files": {}, "chats": [], "context_variables": {}},
    operators={"sandbox": "--sandbox"},
    privileges=("sandbox",),
)
SPECS = {spec.command: spec for spec in (BUILD, ASK, CHAT)}
# Tags on an invocation's config.
ONCE = "tercet:once"  # its input must not start a second run on the thread
FOLLOW_UP = "tercet:follow-up"  # its input continues a finished run, with that run's options, settings and usage


def spec_of(graph: str) -> Spec:
    """The spec of the graph with this name. A graph that is none of the three has an empty one."""
    return next((spec for spec in SPECS.values() if spec.graph == graph), Spec(graph, graph, "", "", (), (), {}))

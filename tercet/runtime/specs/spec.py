"""What the command line, batches, the servers and the viewer need to know of a workflow."""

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

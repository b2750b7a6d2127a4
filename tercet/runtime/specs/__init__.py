"""One spec for each workflow. They are plain data, so that reading them loads no graph."""

from tercet.runtime.specs.ask import ASK
from tercet.runtime.specs.build import BUILD
from tercet.runtime.specs.chat import CHAT
from tercet.runtime.specs.spec import Spec

SPECS = {spec.command: spec for spec in (BUILD, ASK, CHAT)}
# Tags on an invocation's config.
ONCE = "tercet:once"  # its input must not start a second run on the thread
FOLLOW_UP = "tercet:follow-up"  # its input continues a finished run, with that run's options, settings and usage


def spec_of(graph: str) -> Spec:
    """The spec of the graph with this name. A graph that is none of the three has an empty one."""
    return next((spec for spec in SPECS.values() if spec.graph == graph), Spec(graph, graph, "", "", (), (), {}))

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore


@pytest.fixture
def caller():
    """What a Toolset needs of a Caller. The workflows' own tests use the real one."""
    with ExitStack() as closing:
        yield SimpleNamespace(
            once=lambda label, action: action(),
            journal=SimpleNamespace(key=lambda label: "call-1"),
            loop=None,
            run=SimpleNamespace(parent=None, shared={}, closing=closing, user_context="the user's context"),
        )


@pytest.fixture
def run(caller):
    """Calls a tool from inside a node."""

    def call(toolset, name, arguments):
        def step(state):
            return {"result": toolset.run(name, arguments, caller, {"topic": "owls"})}

        builder = StateGraph(dict).add_node("step", step).add_edge(START, "step")
        return builder.compile(store=InMemoryStore()).invoke({})["result"]

    return call

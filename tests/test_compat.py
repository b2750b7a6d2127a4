"""Each of these fails when LangGraph moves something that tercet.compat relies on."""

import asyncio
import inspect
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Command, Send, interrupt

from tercet import compat
from tests.conftest import thread


class State(TypedDict, total=False):
    text: str


def one_node(action, saver=None):
    return StateGraph(State).add_node("only", action).add_edge(START, "only").compile(saver)


def test_what_a_subgraph_learns_of_its_parent():
    saver, seen = InMemorySaver(), []

    def look(state):
        config = compat.merged_config({"tags": ["own"]})
        runtime = compat.enclosing_runtime(config)
        seen.append((compat.saver_in(config, None), runtime.context, compat.parent_is_resuming(config)))
        assert runtime.control and config["configurable"]["thread_id"] == "t"
        interrupt("Go on?")

    graph = one_node(look, saver)
    graph.invoke({}, thread(), context="theirs")
    assert [channel for _, channel, _ in saver.get_tuple(thread()).pending_writes] == [compat.INTERRUPT]
    graph.invoke(Command(resume="yes"), thread())
    assert seen == [(saver, "theirs", False), (saver, None, True)]
    assert compat.enclosing_runtime(compat.merged_config(thread())) is None


def test_the_dev_server_keeps_the_saver_that_it_wraps():
    adapter = find_spec("langgraph_api")
    source = (Path(adapter.origin).parent / "_checkpointer/_adapter.py").read_text()
    assert "self._inner = " in source
    saver = InMemorySaver()
    assert compat.saver_in({"configurable": {}}, SimpleNamespace(_inner=saver)) is saver


def test_a_two_way_node_gets_the_runtime_both_ways():
    def run(state, runtime):
        return {"text": f"sync {runtime.context}"}

    async def arun(state, runtime):
        return {"text": f"async {runtime.context}"}

    graph = one_node(compat.two_way_node(run, arun, "only"))
    assert graph.invoke({}, context=1) == {"text": "sync 1"}
    assert asyncio.run(graph.ainvoke({}, context=2)) == {"text": "async 2"}


def test_a_recast_graph_runs_and_copies():
    class Own(CompiledStateGraph):
        pass

    graph = compat.recast(one_node(lambda state: {"text": "ran"}), Own, name="own").copy()
    assert (type(graph), graph.name, graph.invoke({})) == (Own, "own", {"text": "ran"})


def test_the_next_nodes_agree_with_the_state():
    saver, builder = InMemorySaver(), StateGraph(State)
    for name in "plain", "sent":
        builder.add_node(name, lambda state: {})
    builder.add_edge(START, "plain").add_conditional_edges(START, lambda state: [Send("sent", {})])
    graph = builder.compile(saver, interrupt_before="*")
    graph.invoke({}, thread())
    assert sorted(compat.next_nodes(saver.get_tuple(thread()).checkpoint)) == sorted(graph.get_state(thread()).next)
    assert len(graph.get_state(thread()).next) == 2


def test_postgres_statements_pass_the_guard():
    from langgraph.checkpoint.postgres import PostgresSaver

    @contextmanager
    def guard():
        raise ConnectionError("guarded")
        yield

    assert "pipeline" in inspect.signature(PostgresSaver._cursor).parameters
    compat.guard_postgres(saver := PostgresSaver(None), guard)
    for statement in saver.setup, lambda: saver.get_tuple(thread()), lambda: saver.delete_thread("t"):
        with pytest.raises(ConnectionError, match="guarded"):
            statement()

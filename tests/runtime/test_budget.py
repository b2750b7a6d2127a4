"""One budget and one usage for a whole run, however its graphs are nested."""

import asyncio
import operator
import time
from typing import Annotated, TypedDict

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send

from tercet import Agent, Team
from tercet.graphs import chat, rewoo
from tercet.models.messages import Message
from tercet.runtime.caller import Speaker
from tercet.runtime.node import journaled
from tercet.runtime.state import RunState
from tercet.runtime.workflow import Workflow
from tests.conftest import thread
from tests.scripted import Script

JOKE = {"agents": [{"name": "A"}, {"name": "B"}], "max_round": 1}


class Parent(TypedDict, total=False):
    summaries: Annotated[list, operator.add]


@pytest.fixture(params=["the store", "another saver"])
def saver(request, store):
    return store if request.param == "the store" else InMemorySaver()


def side_by_side(inner, saver):
    def talk(number):
        return {"summaries": [inner.invoke({"team": JOKE, "message": f"Topic {number}."})["summary"]]}

    builder = StateGraph(Parent).add_node("talk", talk)
    builder.add_conditional_edges(START, lambda _: [Send("talk", number) for number in range(4)])
    return builder.compile(saver)


@pytest.mark.parametrize("set_on", ["the subgraph", "the parent"])
def test_four_subgraphs_of_another_graph_share_a_budget(saver, set_on):
    script = Script()
    context = {"max_calls": 2, "model": "not/ours"} if set_on == "the parent" else None
    graph = side_by_side(chat.build_graph(script.model, max_calls=None if context else 2), saver)
    (pause,) = graph.invoke({}, thread(), context=context)["__interrupt__"]
    assert (pause.value["kind"], len(script.asked)) == ("budget", 2)
    assert graph.invoke(None, thread(), context=context)["__interrupt__"] and len(script.asked) == 2
    assert len(graph.invoke(Command(resume={"max_calls": 4}), thread(), context=context)["summaries"]) == 4
    assert len({asked.text for asked in script.asked}) == len(script.asked) == 4
    assert graph.invoke({}, thread(), context=context)["__interrupt__"] and len(script.asked) == 6  # a new input


@pytest.mark.parametrize("by_id", [False, True])
def test_the_question_is_one_whichever_subgraph_asks_it(saver, by_id):
    script, order = Script(), [0, 1, 2, 3]
    inner = chat.build_graph(script.model, max_calls=1)

    def talk(number):
        time.sleep(0.1 * order.index(number))
        return {"summaries": [inner.invoke({"team": JOKE, "message": f"Topic {number}."})["summary"]]}

    builder = StateGraph(Parent).add_node("talk", talk)
    graph = builder.add_conditional_edges(START, lambda _: [Send("talk", number) for number in range(4)]).compile(saver)
    graph.invoke({}, thread())
    order.reverse()
    (pause,) = graph.invoke(None, thread())["__interrupt__"]
    order.reverse()
    answer = {pause.id: {"max_calls": 4}} if by_id else {"max_calls": 4}
    assert len(graph.invoke(Command(resume=answer), thread())["summaries"]) == len(script.asked) == 4


def test_four_subgraphs_inside_a_workflow_repeat_no_call(saver):
    script = Script()

    @journaled()
    def twice(state, runtime):
        for turn in "ab":
            runtime.context.say(Speaker("A"), [Message("user", f"{state['stop_reason']} {turn}")])
        return {}

    inner = StateGraph(RunState).add_node("twice", twice).add_edge(START, "twice").compile()

    @journaled()
    def branch(state, runtime):
        inner.invoke(state)
        return {}

    builder = StateGraph(RunState).add_node("start", journaled(first=True)(lambda state, runtime: {}))
    builder.add_node("branch", branch).add_edge(START, "start")
    builder.add_conditional_edges(
        "start", lambda state: [Send("branch", {"settings": state["settings"], "stop_reason": n}) for n in "1234"]
    )
    graph = Workflow.of(builder.compile(saver, name="branches"), script.model, {"max_calls": 2})
    assert graph.invoke({"stop_reason": ""}, thread())["__interrupt__"] and len(script.asked) == 2
    assert graph.invoke(None, thread(), context={"max_calls": 5})["__interrupt__"] and len(script.asked) == 5
    assert graph.invoke(None, thread(), context={"max_calls": 8})["usage"]["calls"] == 8
    assert len({asked.text for asked in script.asked}) == len(script.asked) == 8


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_tool_that_invokes_a_workflow_spends_the_runs_budget(saver, asynchronous):
    inner = Script(other="Seven.")
    research = rewoo.build_graph(inner.model)

    def look_up(question: str):
        """Research a question."""
        return research.invoke({"question": question, "plan": "#E1 = LLM[a]\n#E2 = LLM[b #E1]"})["answer"]

    uses = AIMessage("", tool_calls=[{"name": "look_up", "args": {"question": "What?"}, "id": "c"}])
    outer = Script(speak=[uses, "Done."])
    team = Team(agents=[Agent(name="A", tools=[look_up]), Agent(name="B")], max_round=1)
    graph = chat.build_graph(outer.model, saver, team=team, max_calls=2)

    def invoke(given):
        return asyncio.run(graph.ainvoke(given, thread())) if asynchronous else graph.invoke(given, thread())

    (pause,) = invoke({"message": "Go."})["__interrupt__"]
    assert (pause.value["usage"]["calls"], len(outer.asked), len(inner.asked)) == (2, 1, 1)
    result = invoke(Command(resume={"max_calls": 9}))
    assert (result["usage"]["calls"], len(outer.asked), len(inner.asked)) == (5, 2, 3)
    assert result["usage"]["by_agent"]["LLM"]["calls"] == 2

import operator
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from typing_extensions import TypedDict

from tercet import InputError
from tercet.graphs.rewoo import build_graph
from tests.conftest import thread, write
from tests.nodes.rewoo.conftest import RIVER
from tests.scripted import Script, plan


def test_a_follow_up_knows_the_conversation_and_reuses_its_evidence(docs):
    search = plan(("Search", "Ghent river"))
    script = Script(plan=[search, plan(), search], solve=f"{RIVER} [1].")
    graph = build_graph(script.model, InMemorySaver())
    graph.invoke({"question": "Which river does Ghent have?", "docs": docs}, thread())
    second = graph.invoke({"question": "Say that again?"}, thread())
    assert all("Which river does Ghent have?" in script.of(kind)[1].text for kind in ("plan", "solve"))
    assert (second["steps"], second["support"][0]["status"]) == ([], "supported")
    assert [message["role"] for message in second["messages"]] == ["user", "assistant"] * 2
    graph.invoke({"question": "Q?", "docs": docs}, thread("other"))
    assert not any("Say that again?" in script.of(kind)[2].text for kind in ("plan", "solve"))


@pytest.mark.parametrize(("river", "searches"), [("Scheldt", 1), ("Lys", 2)])
def test_a_search_is_repeated_only_if_its_documents_changed(docs, river, searches):
    script = Script(plan=plan(("Search", "Ghent river")), solve=f"{RIVER} [1].")
    graph = build_graph(script.model, InMemorySaver())
    graph.invoke({"question": "Which river?", "docs": docs}, thread())
    write("docs/ghent.md", f"# Ghent\n\nThe river through Ghent is the {river}.\n")
    result = graph.invoke({"messages": [("user", "Sure?")]}, thread())
    assert len(script.of("search")) == searches
    assert [river in source["text"] for source in result["sources"]] == [True]


def test_a_client_may_resend_the_history():
    graph = build_graph(Script().model, InMemorySaver())
    first = graph.invoke({"messages": [HumanMessage([{"type": "text", "text": "One?"}])]}, thread())["messages"]
    second = graph.invoke({"messages": [*first, {"role": "user", "content": "Two?"}]}, thread())["messages"]
    assert second[:2] == first and [message["content"] for message in second[::2]] == ["One?", "Two?"]


@pytest.mark.parametrize(
    "given", [{}, {"messages": [AIMessage("Hi")]}, {"messages": [{"text": "x"}]}, {"question": " "}]
)
def test_an_input_needs_a_question(given):
    with pytest.raises(InputError, match=r"question|messages"):
        build_graph(Script().model).invoke(given)


def test_a_reply_to_a_finished_run_is_a_follow_up(cli, server, docs):
    first = cli("ask", "Which river runs through Ghent?", "--docs", "docs", "--json").json
    second = cli("resume", "last", "--reply", "And how long is it?", "--json").json
    assert second["run"] == first["run"] and RIVER in second["sources"][0]["text"]
    shown = cli("show", "last").stdout
    assert shown.index("Which river runs") < shown.index("And how long is it?")


@pytest.mark.parametrize("reducer", [add_messages, operator.add])
def test_it_is_a_subgraph_of_a_parent_with_messages_and_more_keys(docs, reducer):
    class Parent(TypedDict):
        messages: Annotated[list, reducer]
        docs: list[str]
        customer: str
        answer: str

    script = Script(plan=plan(("Search", "Ghent")), solve=f"{RIVER}.")
    parent = (
        StateGraph(Parent).add_node("ask", build_graph(script.model)).add_edge(START, "ask").compile(InMemorySaver())
    )
    picture = HumanMessage([{"type": "text", "text": "Which river?"}, {"type": "image", "url": "https://x.example"}])
    parent.invoke({"messages": [picture], "docs": docs, "customer": "Ada"}, thread())
    result = parent.invoke({"messages": [HumanMessage("Sure?")]}, thread())
    assert len(result["messages"]) == 4 and result["messages"][0].content == picture.content
    assert (result["answer"], result["customer"]) == (f"{RIVER} [1].", "Ada")
    assert "Which river?" in script.of("solve")[1].text


@pytest.mark.filterwarnings("ignore:.*beta")
def test_it_is_a_tool_and_has_schemas(docs):
    graph = build_graph(Script(solve=f"{RIVER}.").model)
    tool = graph.as_tool(name="ask")
    assert tool.invoke({"question": "Which river?", "docs": docs})["answer"] == f"{RIVER} [1]."
    assert {"answer", "support", "sources"} <= graph.get_output_jsonschema()["properties"].keys()
    assert {"question", "messages", "sources_only"} <= graph.get_input_jsonschema()["properties"].keys()


def test_a_follow_ups_own_plan_may_use_the_threads_documents(docs):
    graph = build_graph(Script().model, InMemorySaver())
    graph.invoke({"question": "Which river?", "docs": docs}, thread())
    result = graph.invoke({"question": "Where?", "plan": "#E1 = Grep[Ghent]\n#E2 = Search[river]"}, thread())
    assert [step["status"] for step in result["steps"]] == ["ok", "ok"]


@pytest.mark.parametrize("retriever", [None, RunnableLambda(lambda query: [])], ids=["alone", "with a retriever"])
def test_a_querys_result_is_not_carried_into_a_follow_up(retriever):
    write("stock.csv", "item,count\nbolt,2\n")
    script = Script(plan=[plan(("SQL", "SELECT sum(count) FROM stock"))] * 2, solve="There are some [1].")
    graph = build_graph(script.model, InMemorySaver(), retriever=retriever)
    graph.invoke({"question": "How many?", "docs": ["stock.csv"]}, thread())
    write("stock.csv", "item,count\nbolt,30\n")
    assert [source["text"] for source in graph.invoke({"question": "And now?"}, thread())["sources"]] == ["30"]

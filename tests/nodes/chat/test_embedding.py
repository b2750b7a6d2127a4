"""The chat graph inside other people's graphs, and on a thread."""

import asyncio
import json
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, SystemMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command

from tercet import Agent
from tercet.graphs.chat import build_graph
from tests.conftest import thread
from tests.nodes.chat.teams import calls, contents, team
from tests.scripted import Script

PIXEL = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


class Parent(TypedDict):
    messages: Annotated[list, add_messages]
    customer: str
    team: str
    summary: str


class Caller(GenericFakeChatModel):
    def bind_tools(self, tools, **kwargs):
        return self


def parent_of(*graphs):
    builder = StateGraph(Parent)
    for number, graph in enumerate(graphs):
        builder.add_node(f"chat{number}", graph).add_edge(START, f"chat{number}")
    return builder.compile(InMemorySaver())


def pair(script, checkpointer=None, **rules):
    return build_graph(script.model, checkpointer, team=team("AB", **{"max_round": 2} | rules))


def test_as_a_subgraph_it_adds_its_replies_once_and_leaves_the_parents_messages_whole():
    history = [
        SystemMessage("Be brief."),
        HumanMessage("Look it up."),
        calls(("look", {"word": "owl"})),
        ToolMessage("A bird.", tool_call_id="c0", artifact={"page": 3}),
    ]
    parent = parent_of(pair(script := Script()))
    result = parent.invoke({"messages": [*history, HumanMessage("Go on.")], "customer": "Ann", "team": "x"}, thread())
    for _ in range(3):
        result = parent.invoke({"messages": [("user", "Go on.")]}, thread())
    system, _, asked, answer, *rest = result["messages"]
    assert [each.name for each in rest] == ["User", "A", "B"] * 4
    assert (system.type, asked.tool_calls[0]["args"], answer.artifact) == ("system", {"word": "owl"}, {"page": 3})
    assert (result["customer"], result["summary"]) == ("Ann", rest[-1].content)
    assert "A bird." in script.asked[-1].text


def test_two_chats_side_by_side_keep_their_replies_apart():
    class Messages(TypedDict):
        messages: Annotated[list, add_messages]

    builder = StateGraph(Messages)
    for name in "left", "right":
        builder.add_node(name, pair(Script(speak=name), max_round=1)).add_edge(START, name)
    result = builder.compile().invoke({"messages": ["Go."]})
    assert [each.content for each in result["messages"]] == ["Go.", "left", "right"]


def test_a_pause_reaches_the_parent_and_goes_on_from_its_checkpoint():
    members = team(["A", Agent("Me", human_input_mode="ALWAYS")], max_round=2)
    parent = parent_of(build_graph((script := Script()).model, team=members))
    paused = asyncio.run(parent.ainvoke({"messages": ["Go."]}, thread()))
    assert paused["__interrupt__"][0].value["agent"] == "Me"
    assert asyncio.run(parent.ainvoke(Command(resume="Fine."), thread()))["summary"] == "Fine."
    assert len(script.asked) == 1


@pytest.mark.filterwarnings("ignore:.*beta")
def test_as_a_tool_of_create_agent():
    tool = pair(Script(speak="Owls.")).as_tool(name="panel", description="Asks the panel.")
    model = Caller(messages=iter([calls(("panel", {"message": "Which bird?"})), "Done."]))
    result = create_agent(model, [tool], checkpointer=InMemorySaver()).invoke({"messages": ["Go."]}, thread())
    assert json.loads(result["messages"][2].content)["summary"] == "Owls."


@pytest.mark.parametrize("keys", [("id", "role", "content"), ("role", "content")])
def test_a_client_may_resend_the_history(keys, store):
    graph, history = pair(Script(), store), []
    for _ in range(4):
        result = graph.invoke({"messages": [*history, {"role": "user", "content": "Go on."}]}, thread())
        history = [{key: each[key] for key in keys} for each in result["messages"]]
    assert [each["name"] for each in result["messages"]] == ["User", "A", "B"] * 4
    assert result["messages"][1]["chosen_by"] == "round_robin"
    assert graph.get_state(thread()).values["messages"] == result["messages"]


def test_a_second_message_is_seen_with_the_earlier_turns_by_the_selector_too(store):
    graph = build_graph((script := Script(speak=["Owls hunt.", "At night."])).model, store)
    graph.invoke({"team": {"agents": [{"name": name} for name in "ABC"], "max_round": 1}, "message": "Owls?"}, thread())
    assert contents(graph.invoke({"message": "When?"}, thread())) == ["Owls?", "Owls hunt.", "When?", "At night."]
    assert "A: Owls hunt." in script.of("select")[-1].text
    assert [each["role"] for each in script.asked[-1].messages] == ["system", "user", "assistant", "user"]


def test_update_state_edits_adds_and_removes_messages(store):
    graph = pair(script := Script(speak=["Wrong.", "Secret.", "Third.", "Fourth."]), store, max_round=4)
    graph.invoke({"message": "Go."}, thread(), interrupt_after=["agent"])
    _, first, second = graph.invoke(None, thread(), interrupt_after=["agent"])["messages"]
    edits = [AIMessage("Right.", id=first["id"]), RemoveMessage(second["id"]), HumanMessage("Hurry.")]
    graph.update_state(thread(), {"messages": edits})
    result = graph.invoke(None, thread())
    assert contents(result) == ["Go.", "Right.", "Hurry.", "Third.", "Fourth."]
    assert result["messages"][1]["name"] == "A"
    assert "Right." in script.asked[-1].text and "Secret." not in script.asked[-1].text

    result = graph.invoke({"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), HumanMessage("Anew.")]}, thread())
    assert contents(result)[0] == "Anew." and "Right." not in script.asked[-1].text


def test_an_image_reaches_the_model_and_stays_in_the_message():
    content = [{"type": "text", "text": "What is this?"}, PIXEL]
    result = pair(script := Script()).invoke({"messages": [HumanMessage(content)]})
    assert result["messages"][0]["content"] == content
    assert all(PIXEL in asked.messages[1]["content"] for asked in script.asked)


def test_tokens_carry_the_speakers_name_and_the_stored_id(store):
    model = GenericFakeChatModel(messages=iter(["One two.", "Three four five."]))
    graph, streamed = build_graph(model, store, team=team("AB", max_round=2)), {}
    for chunk, _ in graph.stream({"message": "Go."}, thread(), stream_mode="messages"):
        streamed[chunk.id, chunk.name] = streamed.get((chunk.id, chunk.name), "") + chunk.text
    stored = graph.get_state(thread()).values["messages"][1:]
    assert streamed == {(each["id"], each["name"]): each["content"] for each in stored}


def test_its_schemas_and_its_drawing():
    graph = build_graph()
    assert {"messages", "summary", "files", "usage"} <= graph.get_output_jsonschema()["properties"].keys()
    assert graph.get_input_jsonschema()["properties"].keys() == {"team", "message", "messages", "context_variables"}
    assert "subteam:agent" in graph.get_graph(xray=True).nodes

"""Each of an agent's requests extends its last, and a stream shows each reply once."""

from collections import defaultdict

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langchain_openai import ChatOpenAI

from benchmarks.chat_cache import cached_share, long_chat
from tercet import Agent
from tercet.graphs.chat import build_graph
from tests.loopback import Ending
from tests.nodes.chat.teams import ToolScript as Script
from tests.nodes.chat.teams import calls, talk, team


@pytest.mark.parametrize("rules", [{}, {"running_summary": True}, {"speaker_selection_method": "parallel"}])
def test_most_of_a_prompt_repeats_the_agents_last_although_the_window_overflows(rules):
    asked = long_chat(200, 16_384, **rules)
    assert cached_share(asked) > 0.85 and any("earlier messages" in each.text for each in asked)


def test_a_colleague_sees_a_long_result_if_the_window_allows():
    def read():
        return "word " * 1500

    for window, is_whole in (128_000, True), (2048, False):
        script = Script(speak=[calls(("read", {})), "Read.", "Seen."])
        talk(script, team([Agent("A", tools=[read]), "B"], max_round=2), context_window=window)
        assert (read() in script.asked[-1].last) == is_whole


def call(name, text="", **arguments):
    return Ending(text, tool_call={"name": name, "arguments": arguments})


@pytest.mark.parametrize("subgraphs", [False, True])
@pytest.mark.parametrize(
    ("agent", "replies", "shown"),
    [
        (Agent("A", tools=["calculator"]), [call("calculator", expression="1"), "One."], "One."),
        (Agent("A", tools=["ask"]), [call("ask", question="What?"), "Asked."], "Asked."),
        (Agent("A", handoffs=["B"]), [call("transfer_to_B", "Over to B.")], "Over to B."),
        (Agent("A", handoffs=["B"]), [call("transfer_to_B")], "Transferred to B."),
        (Agent("A", team=team("X", max_round=1)), ["Inner."], "Inner."),
    ],
)
def test_a_streamed_reply_comes_once_and_with_its_speaker(server, agent, replies, shown, subgraphs):
    server.script, texts = Script(speak=[*replies, "Last."]), defaultdict(str)
    graph = build_graph(team=team([agent, "B"], max_round=2))
    for event in graph.stream({"message": "Go."}, stream_mode="messages", subgraphs=subgraphs):
        chunk = event[1][0] if subgraphs else event[0]
        texts[chunk.name, chunk.id] += chunk.text
    assert [(name, text) for (name, _), text in texts.items() if text] == [("A", shown), ("B", "Last.")]


def test_a_model_that_cannot_stream_still_shows_its_reply_after_its_calls():
    script = Script(speak=[calls(("calculator", {"expression": "1"})), "One."])
    graph = build_graph(script.model, team=team([Agent("A", tools=["calculator"])], max_round=1))
    shown = [(chunk.name, chunk.text) for chunk, _ in graph.stream({"message": "Go."}, stream_mode="messages")]
    assert shown == [("A", ""), ("A", "One.")]


def test_every_handler_finds_a_chunk_named_whatever_wraps_the_model(server):
    """LangChain's wrappers put handlers in a random order, so one of many would come before the one that names."""
    names = set()

    class Watcher(BaseCallbackHandler):
        def on_llm_new_token(self, token, *, chunk, **more):
            names.add(chunk.message.name)

    model = ChatOpenAI(model="m", api_key="k", streaming=True).bind(top_p=0.5).with_retry()
    graph = build_graph(model, team=team([Agent("A", tools=["calculator"])], max_round=1))
    graph.invoke({"message": "Go."}, {"callbacks": [Watcher() for _ in range(50)]})
    assert names == {"A"}

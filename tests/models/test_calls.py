"""What `say` makes of thought, silence, refusals, tool calls and wrapped models."""

import pytest
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser

from tercet import TercetError
from tercet.models.messages import Message, answering, calling
from tercet.models.replies import choice_schema
from tercet.runtime.caller import Speaker
from tests.conftest import thread
from tests.loopback import Ending, Status
from tests.models.calling import HELLO, WITH_TOOLS, Step, bodies, limit_in, reply_to
from tests.scripted import Script, cut

GHENT = {"name": "weather", "arguments": {"city": "Ghent"}}


def hello(caller):
    return caller.say(Speaker("A"), HELLO)


@pytest.mark.parametrize("thought", ["", "<think>Let me see, first"])
def test_a_model_that_thought_to_its_limit_gets_more_room(server, thought):
    server.window = 100_000
    assert reply_to(server, Ending(thought, "length"), "Four.").text == "Four."
    reply_to(server, "Five.")
    assert [limit_in(body) for body in bodies(server)] == [4096, 32_768, 32_768]
    assert bodies(server)[0]["messages"] == bodies(server)[1]["messages"]


def test_a_known_reasoner_has_room_at_once_and_is_hurried_if_that_fails(server):
    assert reply_to(server, Ending("", "length"), "Four.", model="openai:qwen3:8b").text == "Four."
    first, second = bodies(server)
    assert 7000 < limit_in(first) < 8192
    assert (first.get("reasoning_effort"), second["reasoning_effort"]) == (None, "none")


def test_thought_that_never_ends_is_an_error_and_is_counted(server, store):
    usage = {"completion_tokens": 300, "completion_tokens_details": {"reasoning_tokens": 300}}
    server.script = Script(other=[*[Ending("", "length", usage=usage)] * 3, "Four."])
    step = Step(hello, saver=store, max_output_tokens=300)
    with pytest.raises(TercetError, match=r"300 tokens.*--reasoning"):
        step.graph.invoke({}, thread())
    spent = step.graph.invoke(None, thread())["usage"]
    assert (spent["calls"], spent["reasoning_tokens"], spent["output_tokens"]) == (4, 900, 905)
    assert [limit_in(body) for body in bodies(server)] == [300] * 4


def test_thought_that_only_the_total_shows_counts_against_the_budget(server):
    server.script = Script(other=Ending("Four.", usage={"total_tokens": 1015}))
    graph = Step(lambda caller: [hello(caller), hello(caller)], max_tokens=1000).graph
    (pause,) = graph.invoke({})["__interrupt__"]
    assert (pause.value["usage"]["reasoning_tokens"], len(server.chats)) == (1000, 1)


def test_a_continuation_that_only_repeats_lines_is_the_last():
    script = Script(other=[cut("Fail:\n- a\n- b\n- c\n"), cut("Pass:\n- b\n- a\n- c\nFail:\n- "), "Never."])
    assert Step(hello, script.model).run().cut and len(script.asked) == 2


def test_a_continuation_leaves_the_thought_out():
    script = Script(other=[cut("<think>Hm.</think>Two and "), "<think>Go on.</think>two."])
    assert Step(hello, script.model).run().text == "Two and two."
    assert "Hm." not in script.asked[1].text


@pytest.mark.parametrize(
    ("model", "level", "sent"),
    [
        ("openai:gpt-5.1", "HIGH", {"reasoning": {"effort": "high"}, "chat_template_kwargs": None}),
        ("openai:m", "off", {"chat_template_kwargs": {"enable_thinking": False, "thinking": False}}),
        ("ollama:qwen3", "off", {"think": False}),
        ("ollama:qwen3", "low", {"think": True}),
        ("ollama:gpt-oss", "medium", {"think": "medium"}),
        ("watsonx:m", "high", {"reasoning_effort": "high"}),
        ("anthropic:claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 2048}}),
        ("anthropic:claude-haiku-4-5", "low", {"temperature": None}),
        ("anthropic:claude-sonnet-4-6", "low", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}}),
        ("anthropic:claude-sonnet-4-6", "off", {"thinking": {"type": "disabled"}, "temperature": 0.2}),
    ],
)
def test_reasoning_is_set_in_each_providers_terms(request, model, level, sent):
    name = model.partition(":")[0]
    server = request.getfixturevalue(name if name in ("watsonx", "anthropic") else "server")
    reply_to(server, "Four.", model=model, reasoning=level)
    (body,) = bodies(server)
    assert {key: body.get(key) for key in sent} == sent


def test_a_model_that_cannot_stop_thinking_thinks_little_and_one_that_cannot_think_does_not(server):
    never_off = Status(400, "Unsupported value: 'reasoning_effort' does not support 'none' with this model.")
    reply_to(server, never_off, "Four.", model="openai:o3", reasoning="off")
    unknown = Status(400, "Unrecognized request argument supplied: reasoning_effort")
    reply_to(server, unknown, "Four.", model="openai:gpt-4o", reasoning="high")
    efforts = [body.get("reasoning_effort") or body.get("reasoning", {}).get("effort") for body in bodies(server)]
    assert efforts == ["none", "low", "high", None]


def test_an_empty_reply_is_asked_again_and_then_is_an_error(provider):
    assert reply_to(provider, " \n", "<think>Nothing.</think>", "Here.").text == "Here."
    with pytest.raises(TercetError, match="empty 3 times"):
        reply_to(provider, "")


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("provider", ["openai", "anthropic"], indirect=True)
def test_a_refusal_is_asked_again_and_then_is_an_error(provider, streamed):
    with pytest.raises(TercetError, match="refused 3 times"):
        reply_to(provider, Ending("", refusal="I cannot help with that."), streamed=streamed)
    assert [body["messages"] for body in bodies(provider)] == [bodies(provider)[0]["messages"]] * 3


def test_the_command_exits_1_for_an_empty_answer(server, cli):
    server.script = Script(solve="")
    done = cli("ask", "What is it?")
    assert done.returncode == 1
    assert "empty" in done.stderr and "tercet resume" in done.stderr


@pytest.mark.parametrize("streamed", [False, True])
def test_several_calls_go_out_and_come_back(provider, streamed):
    calls = [{"id": f"call0000{n}", "name": "weather", "args": {"city": f"City {n}"}} for n in range(2)]
    prompt = [*HELLO, calling(calls), *(answering(call, "Rain.") for call in calls)]
    reply = reply_to(provider, Ending("", tool_call=[GHENT] * 12), prompt=prompt, speaker=WITH_TOOLS, streamed=streamed)
    assert [(call["name"], call["args"]) for call in reply.tool_calls] == [("weather", {"city": "Ghent"})] * 12
    sent = provider.chats[0]["raw"].decode()
    assert "City 0" in sent and "City 1" in sent and sent.count("Rain.") == 2


@pytest.mark.parametrize("streamed", [False, True])
def test_a_broken_call_is_reported_and_never_completed_by_a_guess(server, streamed):
    broken = {"name": "weather", "arguments": '{"city": "Gh'}
    reply = reply_to(server, Ending("", tool_call=[GHENT, broken]), speaker=WITH_TOOLS, streamed=streamed)
    assert len(reply.tool_calls) == 1
    ((name, error),) = [(call["name"], call["error"]) for call in reply.broken_calls]
    assert name == "weather" and '{"city": "Gh' in error


def test_a_schema_is_not_enforced_beside_tools(server):
    reply_to(server, "a", speaker=WITH_TOOLS, schema=choice_schema("choice", ["a"]))
    assert "response_format" not in bodies(server)[0]


def test_chunks_carry_the_speakers_id_and_name(provider):
    provider.script = Script(other=[Ending("One, ", "length"), "two."])
    step = Step(lambda caller: caller.say(Speaker("Ann", message_id="m7", temperature=0.9), HELLO))
    step.run(streamed=True)
    assert {(chunk.id, chunk.name) for chunk in step.chunks} == {("m7", "Ann")}
    assert "".join(chunk.text for chunk in step.chunks) == "One, two."
    body = bodies(provider)[0]
    settings = body | body.get("options", {}) | body.get("generationConfig", {})
    assert settings.get("temperature") == (None if "input" in body else 0.9)  # gpt-5.4 takes none


def test_a_model_that_does_not_stream_is_named_too():
    step = Step(lambda caller: caller.say(Speaker("Ann", message_id="m7"), HELLO), Script().model)
    step.run(streamed=True)
    assert [(chunk.id, chunk.name, chunk.text) for chunk in step.chunks] == [("m7", "Ann", "7")]


@pytest.mark.parametrize(
    ("wrap", "models", "top_p"),
    [
        (lambda make: make("a").with_fallbacks([make("b")]), ["a", "b"], None),
        (lambda make: make("a").with_retry(wait_exponential_jitter=False), ["a", "a"], None),
        (lambda make: make("a").bind(top_p=0.5).with_config(tags=["t"]).with_fallbacks([make("b")]), ["a", "b"], 0.5),
    ],
)
def test_a_wrapped_model_keeps_its_wrappers_with_tools(server, wrap, models, top_p):
    from langchain_openai import ChatOpenAI

    model = wrap(lambda name: ChatOpenAI(model=name, api_key="k", max_retries=0))
    reply = reply_to(server, Status(418), Ending("", tool_call=GHENT), speaker=WITH_TOOLS, model=model)
    assert reply.tool_calls[0]["args"] == {"city": "Ghent"}
    assert [(body["model"], len(body["tools"])) for body in bodies(server)] == [(name, 1) for name in models]
    assert bodies(server)[0].get("top_p") == top_p


def test_any_runnable_is_a_model_and_gets_tools_as_text():
    written = '{"tool": "weather", "arguments": {"city": "Ghent"}}'
    model = GenericFakeChatModel(messages=iter([AIMessage(written)])) | StrOutputParser()
    reply = Step(lambda caller: caller.say(WITH_TOOLS, [Message("user", "Ghent?")]), model).run()
    assert reply.tool_calls == [{"name": "weather", "args": {"city": "Ghent"}}]

"""Tool loops with the real clients: thought, call ids and cached tokens, and the errors that servers make of them."""

import json
import os
import subprocess
from itertools import pairwise

import pytest
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from tercet import Agent, Team, TercetError
from tercet.graphs.chat import build_graph
from tercet.models.endpoint import connect
from tests.conftest import TERCET, thread, write
from tests.loopback import Ending, Raw, Status
from tests.models.calling import WITH_TOOLS, bodies, limit_in, reply_to
from tests.protocols import events, sealed
from tests.scripted import Script

MODELS = {
    "openai:m": "server",
    "openai:gpt-5.4": "server",
    "deepseek:deepseek-chat": "deepseek",
    "anthropic:claude-sonnet-4-6": "anthropic",
    "google_genai:gemini-3-flash-preview": "google",
    "ollama:m": "server",
    "watsonx:m": "watsonx",
}


def calling(*expressions, text="", **more):
    calls = [{"name": "calculator", "arguments": {"expression": each}} for each in expressions]
    return Ending(text, tool_call=calls, cached=4, **more)


def pair(**keys):
    return Team([Agent("A", tools=["calculator"], **keys), Agent("B")], max_round=3)


def history_in(body):
    return body.get("messages") or body.get("input") or body["contents"]


def run(graph, given, streamed=False):
    events = graph.stream(given, thread(), stream_mode=["values", "messages"] if streamed else ["values"])
    return [data for mode, data in events if mode == "values"][-1]


@pytest.fixture
def deepseek(server, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_BASE", f"{server.url}/v1")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "k")
    return server


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_a_tool_loop_sends_thought_and_ids_back_across_a_resume(request, model, streamed, store, monkeypatch):
    server, thoughts = request.getfixturevalue(MODELS[model]), ["First I add.", "Then I double.", "That is all."]
    first, second = (
        calling("1 + 2", "3 + 4", text="Let me see.", thought=thoughts[0]),
        calling("10 * 2", thought=thoughts[1]),
    )
    said = Ending("It is 20.", thought=thoughts[2], cached=4)
    server.script = Script(speak=[first, Status(401), second, said, "Sure?", "Yes."])
    with pytest.raises(TercetError, match="key was refused"):
        run(build_graph(model, store, team=pair(), prices={model: (100, 1000)}), {"message": "Go."}, streamed)
    monkeypatch.setattr("tercet.models.endpoint._connected", {})
    result = run(build_graph(None, store, team=pair()), None, streamed)

    assert [each["content"] for each in result["messages"]] == ["Go.", "It is 20.", "Sure?", "Yes."]
    assert [use["result"] for use in result["messages"][1]["tool_uses"]] == ["3", "7", "20"]
    assert len(server.chats) == 6 and all("agent=" in each["headers"]["X-Tercet-Call"] for each in server.chats)
    own = [each["body"] for each in server.chats if "agent=A" in each["headers"]["X-Tercet-Call"]]
    for earlier, later in pairwise(own):
        assert history_in(later)[: len(history_in(earlier))] == history_in(earlier)
        assert later["tools"] == earlier["tools"]
    last = json.dumps(own[-1])
    assert len(server.issued) == 3 and all(last.count(given) == 2 for given in server.issued)
    assert all(each in last or sealed(each)[:40] in last.replace("-", "+").replace("_", "/") for each in thoughts)
    assert not any(each in json.dumps(server.chats[4]["body"]) for each in thoughts)

    usage = result["usage"]
    cached, stored = (0 if "ollama" in model else 12), (18 if "anthropic" in model else 0)
    assert (usage["input_tokens"], usage.get("cached_tokens", 0), usage.get("cache_write_tokens", 0)) == (
        50,
        cached,
        stored,
    )
    assert usage["cost"] == pytest.approx(((50 - cached - stored) * 100 + cached * 10 + stored * 125 + 25_000) / 1e6)


def test_thought_goes_back_after_kill_9(anthropic, cli):
    write("team.yaml", "agents: [{name: A, tools: [calculator]}]\nmax_round: 1")
    replies = [calling("1 + 2", thought="I add."), lambda asked: os.kill(process.pid, 9) or "Lost.", "Three."]
    anthropic.script = Script(speak=replies)
    with subprocess.Popen([*TERCET, "chat", "team.yaml", "Go.", "-q", "--model", "anthropic:m"]) as process:
        assert process.wait() == -9
    assert cli("resume", "last", "--json").json["summary"] == "Three."
    _, lost, again = bodies(anthropic)
    assert lost == again and again["messages"][1]["content"][0]["thinking"] == "I add."


def test_a_compacted_history_sends_no_thought_that_would_be_refused(anthropic):
    def speak(asked):
        if "about to be cleared" in str(asked.last):
            return Ending("A note.", thought="I sum up.")
        number = len(anthropic.chats)
        call = {"name": "page", "arguments": {"number": number}}
        return (
            Ending("Read.", thought="Enough.")
            if number % 9 == 0
            else Ending("", tool_call=call, thought=f"Page {number}.")
        )

    def page(number: int):
        return f"{number} " * 700

    anthropic.script = Script(speak=speak)
    team = Team(
        [Agent("A", tools=[page]), Agent("B", function=lambda messages: f"More, {len(messages)}.")], max_round=5
    )
    build_graph("anthropic:m", team=team, context_window=4096).invoke({"message": "Read."})
    assert len(anthropic.script.asked) == len(anthropic.chats), "no request was refused"
    assert any("A note." in asked.text for asked in anthropic.script.asked)
    assert sum('"signature"' in json.dumps(body) for body in bodies(anthropic)) > len(anthropic.chats) / 2


def test_another_model_gets_no_thought_and_an_empty_field_if_it_asks(anthropic, store):
    anthropic.script = Script(speak=[calling("1", thought="Mine."), Status(401), "Done."])
    with pytest.raises(TercetError):
        run(build_graph("anthropic:m", store, team=pair()), {"message": "Go."})
    anthropic.issued = dict.fromkeys(anthropic.issued, "")
    assert run(build_graph("openai:m", store, team=pair()), None)["messages"][1]["content"] == "Done."
    refused, taken = (body["messages"][2] for body in bodies(anthropic)[2:4])
    assert taken == refused | {"reasoning_content": ""} and "Mine." not in json.dumps(refused)


@pytest.mark.parametrize(
    ("refusal", "later"),
    [("property 'reasoning_content' is unsupported", False), ("The encrypted content could not be verified.", True)],
)
def test_a_thought_that_is_refused_is_left_out(server, refusal, later):
    server.script = Script(
        speak=[calling("1", thought="Old."), Status(400, refusal), calling("2", thought="New."), "Done."]
    )
    server.is_strict = False
    build_graph(team=pair()).invoke({"message": "Go."})
    sent = json.dumps(bodies(server)[3])
    assert ("Old." in sent, "New." in sent) == (False, later)


def test_a_model_object_on_openais_client_keeps_thought_too(server):
    server.script = Script(speak=[calling("1", thought="Hm."), "Done."])
    build_graph(ChatOpenAI(model="m", api_key="k"), team=pair()).invoke({"message": "Go."})
    assert bodies(server)[1]["messages"][2]["reasoning_content"] == "Hm."


def streamed(*deltas):
    frames = [{"id": "r", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]} for delta in deltas]
    frames.append({"id": "r", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]})
    return Raw([events(frames)[0].encode()], {"content-type": "text/event-stream"})


def part(arguments, name=None, **more):
    return {"tool_calls": [{"index": 0, "function": {"name": name, "arguments": arguments}, **more}]}


def test_openrouters_and_geminis_fields_go_back_where_they_came(server):
    details = [{"type": "reasoning.text", "text": "Hm."}, {"type": "reasoning.encrypted", "data": "x"}]
    signed = {"google": {"thought_signature": "s"}}
    call = part('{"expression": "1"}', "calculator", id="a", extra_content=signed)
    server.script = Script(speak=[streamed(*({"reasoning_details": [each]} for each in details), call), "Done."])
    run(build_graph(team=pair()), {"message": "Go."}, streamed=True)
    sent = bodies(server)[1]["messages"][2]
    assert (sent["reasoning_details"], sent["tool_calls"][0]["extra_content"]) == (details, signed)


@pytest.mark.parametrize("ids", [("a", "b"), (None, None), ("a", "a")])
@pytest.mark.parametrize("pieces", [1, 2])
def test_two_streamed_calls_with_one_index_are_two_calls(server, ids, pieces):
    deltas = []
    for given, city in zip(ids, "XY", strict=True):
        text = json.dumps({"city": city})
        deltas += (
            [part(text, "weather", id=given)] if pieces == 1 else [part(text[:5], "weather", id=given), part(text[5:])]
        )
    reply = reply_to(server, streamed(*deltas), speaker=WITH_TOOLS, streamed=True)
    assert ([call["args"] for call in reply.tool_calls], reply.broken_calls) == ([{"city": "X"}, {"city": "Y"}], ())


@pytest.mark.parametrize(
    ("model", "error"),
    [
        (
            "openai:m",
            Status(
                400,
                {
                    "error": {
                        "message": "No.",
                        "code": "tool_use_failed",
                        "failed_generation": "<function=calculator{context length",
                    }
                },
            ),
        ),
        ("ollama:m", Status(500, """error parsing tool call: raw='{"name": "calculator"', err=unexpected end""")),
        ("ollama:m", Raw([b'{"error": "error parsing tool call: raw=calculator"}\n'])),
    ],
)
def test_a_call_that_the_server_cannot_read_goes_back_to_the_model(server, model, error):
    server.script = Script(speak=[error, calling("6 * 7"), "42."])
    result = build_graph(model, team=pair()).invoke({"message": "Go."})
    bad, good = result["messages"][1]["tool_uses"]
    assert "could not read it" in server.script.asked[1].last and bad["failed"] and good["result"] == "42"
    assert result["usage"]["calls"] == 5 and bodies(server)[1]["tools"]


def test_a_refusal_for_lack_of_room_gets_more(server):
    said = "Could not finish the message because max_tokens or model output limit was reached. "
    assert reply_to(server, Status(400, said + "Please try again with higher max_tokens."), "Hi.").text == "Hi."
    first, second = map(limit_in, bodies(server))
    assert second > 2 * first


def test_ollama_gets_schemas_names_and_arguments_as_they_are(server):
    class Address(BaseModel):
        city: str

    def post(to: Address, body: str):
        return body

    call = {"name": "post", "arguments": {"to": {"city": "Ghent"}, "body": '{"a": 1}'}}
    server.script = Script(speak=[Ending("", tool_call=call), "Sent."])
    build_graph("ollama:m", team=Team([Agent("A", tools=[post])], max_round=1)).invoke({"message": "Go."})
    body = bodies(server)[1]
    assert body["tools"][0]["function"]["parameters"]["properties"]["to"]["required"] == ["city"]
    assert (body["messages"][-1]["tool_name"], body["messages"][-1]["content"]) == ("post", '{"a": 1}')
    assert body["messages"][-2]["tool_calls"][0]["function"] == call


def paths(server):
    return [each["path"].partition("?")[0].rpartition("/")[2] for each in server.chats]


@pytest.mark.parametrize("url", ["", "https://eu.api.openai.com/v1"])
def test_openais_own_service_gets_the_responses_api(server, monkeypatch, url):
    monkeypatch.setattr("tercet.models.providers.openai._listed", lambda *given: {})
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    endpoint = connect("openai:gpt-4o")
    endpoint.chat.root_client.base_url = f"{server.url}/v1"
    schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    assert reply_to(server, Ending("Two and ", "length"), "two.", model="openai:gpt-4o", seed=1).text == "Two and two."
    with pytest.raises(TercetError, match=r"refused 3 times \(Never"):
        reply_to(server, Ending("", refusal="Never."), model="openai:gpt-4o", schema=schema, streamed=True)
    assert set(paths(server)) == {"responses"} and bodies(server)[0]["store"] is False
    assert bodies(server)[-1]["text"]["format"]["schema"] == schema


def test_a_gateway_gets_the_api_that_it_has(server, monkeypatch):
    server.routes["/v1/responses"] = Status(404)
    for _ in range(2):
        assert reply_to(server, "Hi.", model="openai:gpt-5").text == "Hi."
    assert paths(server) == ["responses", "completions", "completions"]

    del server.routes["/v1/responses"], server.requests[:]
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01-preview")
    refusal = Status(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
    assert reply_to(server, refusal, "Hi.", model="openai:alias").text == "Hi."
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert reply_to(server, "Hi.", model="azure_openai:gpt-5.4", speaker=WITH_TOOLS).text == "Hi."
    assert paths(server) == ["completions", "responses"] * 2 and bodies(server)[-1]["tools"]


@pytest.mark.parametrize("model", ["claude-fable-5", "claude-mythos-5-2", "claude-sonnet-5-5"])
def test_the_newest_claude_models_get_the_nearest_settings_that_they_take(anthropic, waits, model):
    assert reply_to(anthropic, "Hi.", model=f"anthropic:{model}", temperature=0.5, reasoning="off").text == "Hi."
    assert (
        reply_to(anthropic, "Hi.", model=f"anthropic:{model}", temperature=0.5, max_output_tokens=64_000).text == "Hi."
    )
    first, second = bodies(anthropic)
    assert (first["output_config"], waits) == ({"effort": "low"}, []) and "temperature" not in first | second
    assert "cache_control" not in first, "nothing will extend this prompt"


def test_a_claude_model_that_langchain_does_not_know_is_taught_by_its_refusal(anthropic):
    refusal = Status(400, '"thinking.type.enabled" is not supported for this model. Use "thinking.type.adaptive".')
    reply_to(anthropic, refusal, "Hi.", model="anthropic:claude-next", reasoning="high")
    assert [body["thinking"]["type"] for body in bodies(anthropic)] == ["enabled", "adaptive"]


def test_gemini_3_keeps_its_own_temperature_unless_the_user_sets_one(google):
    for model, settings in (
        ("gemini-3-pro-preview", {}),
        ("gemini-3-pro-preview", {"temperature": 0.5}),
        ("gemma-3-27b-it", {}),
    ):
        reply_to(google, "Hi.", model=f"google_genai:{model}", **settings)
    assert [body["generationConfig"].get("temperature") for body in bodies(google)] == [None, 0.5, 0.2]


def test_a_price_for_cached_tokens(server, cli):
    server.script = Script(speak=Ending("Ha.", cached=8))
    done = cli("chat", "joke", "--price", "openai:m=1000,0,500")
    assert "10 tokens in (8 cached), 5 out, cost 0.0060" in done.stderr

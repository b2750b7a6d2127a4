"""What a model takes is learnt from its provider and its refusals, whose words here are the services' own."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import pytest

from tercet import TercetError
from tercet.models.endpoint import connect
from tercet.models.messages import Message, answering, calling, clip, size
from tercet.models.profile import profile_of
from tercet.models.replies import choice_schema
from tercet.models.request import is_strict
from tercet.runtime.caller import Speaker
from tests.loopback import Ending, Status
from tests.models.calling import HELLO, WITH_TOOLS, Step, bodies, limit_in, reply_to
from tests.scripted import Script

SCHEMA = choice_schema("choice", ["a", "b"])
PICTURE = "data:image/png;base64,aGVsbG8="


def refusal(message, param=None, code=400):
    return Status(code, {"error": {"message": message, "type": "invalid_request_error", "param": param}})


def long_prompt(room):
    return [Message("user", clip("many words " * 40_000, room - 10))]


def test_eight_calls_at_once_are_all_sent_again_without_temperature(server, caplog):
    together = threading.Barrier(8, timeout=20)

    def route(request):
        if "temperature" not in request["body"]:
            return {"choices": [{"message": {"role": "assistant", "content": "Fine."}, "finish_reason": "stop"}]}
        together.wait()
        return refusal("Unsupported value: 'temperature' does not support 0.2 with this model.", "temperature")

    def eight(caller):
        with ThreadPoolExecutor(8) as pool:
            futures = [pool.submit(copy_context().run, caller.say, Speaker(f"A{n}"), HELLO, SCHEMA) for n in range(8)]
        return [future.result().text for future in futures]

    server.routes["/v1/chat/completions"] = route
    with caplog.at_level(logging.INFO, "tercet.models"):
        assert Step(eight).run() == ["Fine."] * 8
    assert len(server.chats) == 16
    assert all("response_format" in body for body in bodies(server))
    assert caplog.text.count("refused temperature") == 1


@pytest.mark.parametrize(
    "said",
    [
        "Your request was rejected by our content policy.",
        "[{'loc': ('body', 'user'), 'msg': 'Field required', 'input': {'temperature': 0.2, 'response_format': {}}}]",
    ],
)
def test_a_refusal_that_names_nothing_turns_nothing_off(server, said):
    with pytest.raises(TercetError, match="refused with 400"):
        reply_to(server, refusal(said), schema=SCHEMA)
    reply_to(server, "a", schema=SCHEMA)
    reply_to(server, "a", speaker=WITH_TOOLS)
    _, second, third = bodies(server)
    assert second["response_format"] and third["tools"] and third["temperature"]


def test_what_one_model_lacks_another_keeps(server):
    reply_to(server, refusal("'response_format' of type 'json_schema' is not supported."), "a", schema=SCHEMA)
    reply_to(server, "a", schema=SCHEMA)
    reply_to(server, "a", speaker=WITH_TOOLS)
    reply_to(server, "a", schema=SCHEMA, model="openai:other")
    assert ["response_format" in body for body in bodies(server)] == [True, False, False, False, True]
    assert "tools" in bodies(server)[3]


@pytest.mark.parametrize(
    "said",
    [
        refusal('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        refusal("tools param requires --jinja flag", code=500),
        refusal("No endpoints found that support tool use.", code=404),
    ],
)
def test_a_server_without_tools_gets_them_as_text(server, said):
    reply_to(server, said, "Hi.", speaker=WITH_TOOLS)
    assert "tools" not in bodies(server)[1]
    assert "The weather in a city." in bodies(server)[1]["messages"][0]["content"]


def test_one_invalid_schema_leaves_the_others_on(server):
    odd = {"type": "array", "items": {"type": "string"}}
    said = "Invalid schema for response_format 'decision': schema must be of type object."
    reply_to(server, refusal(said, "response_format"), "[]", schema=odd)
    reply_to(server, "[]", schema=odd)
    reply_to(server, "a", schema=SCHEMA)
    forms = [body.get("response_format", {}).get("json_schema", {}).get("strict") for body in bodies(server)]
    assert forms == [False, None, None, True]


@pytest.mark.parametrize(
    ("schema", "strict"),
    [
        (SCHEMA, True),
        (SCHEMA | {"required": []}, False),
        (SCHEMA | {"properties": {"choice": {"type": "object", "properties": {}}}}, False),
        (SCHEMA | {"properties": {"choice": {"$ref": "#/$defs/c"}}, "$defs": {"c": SCHEMA}}, True),
        (SCHEMA | {"properties": {"choice": True}}, False),
        ({"type": "string"}, False),
    ],
)
def test_a_schema_is_strict_only_where_openai_allows(schema, strict):
    assert is_strict(schema) is strict


@pytest.mark.parametrize(
    "said",
    [
        refusal("Unsupported value: 'messages[0].role' does not support 'system' with this model.", "messages[0].role"),
        refusal("System role not supported"),
        refusal("Developer instruction is not enabled for models/gemma-3-27b-it"),
        refusal("Conversation roles must alternate user/assistant/user/assistant/...", code=500),
    ],
)
def test_a_model_with_no_system_role(server, said):
    assert reply_to(server, said, "Hi.").text == "Hi."
    assert bodies(server)[1]["messages"] == [{"role": "user", "content": "Be brief.\n\nHello."}]


@pytest.mark.parametrize(
    ("said", "cap"),
    [
        ("max_tokens is too large: 4096. This model supports at most 2048 completion tokens.", 2048),
        ("max_tokens: 4096 > 1000, which is the maximum allowed number of output tokens for model-0613", 1000),
        ("Invalid max_tokens value, the valid range of max_tokens is [1, 3000]", 3000),
        ("maxOutputTokens value of 4096 but the supported range is from 1 (inclusive) to 2049 (exclusive)", 2048),
        ("max_tokens is too large", 2048),
    ],
)
def test_an_output_cap_is_learnt_once(server, said, cap):
    server.window = 100_000
    reply_to(server, refusal(said), "Hi.")
    reply_to(server, "Hi.")
    assert [limit_in(body) for body in bodies(server)] == [4096, cap, cap]


def test_the_newer_name_for_the_limit(server):
    said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    reply_to(server, refusal(said, "max_tokens"), "Hi.")
    assert bodies(server)[1]["max_completion_tokens"] == 2048
    assert "max_tokens" not in bodies(server)[1]


def test_a_refusal_that_goes_on_ends(server):
    with pytest.raises(TercetError, match="temperature"):
        reply_to(server, refusal("temperature is out of range"))
    assert len(server.chats) == 2


@pytest.mark.parametrize(
    "said",
    [
        refusal("This model's maximum context length is 4096 tokens. However, you requested 9000 tokens."),
        refusal("prompt is too long: 9000 tokens > 4096 maximum"),
        refusal("Request too large for m on tokens per min (TPM): Limit 4096, Requested 9000.", code=429),
        Status(400, {"error": {"message": "the request exceeds the available context size", "n_ctx": 4096}}),
    ],
)
def test_an_overflow_teaches_the_window(server, said, waits):
    server.window = 32_000
    reply_to(server, said, "Hi.", prompt=long_prompt)
    reply_to(server, "Hi.", prompt=long_prompt)
    _, second, third = bodies(server)
    assert second == third
    assert 2900 < size([Message("user", second["messages"][0]["content"])]) <= 4096 - limit_in(second)
    assert not waits


def test_a_short_prompt_is_sent_again_with_less_kept_for_the_reply(server):
    server.window = 32_000
    said = "'max_tokens' is too large: 4096. This model's maximum context length is 2048 tokens."
    assert reply_to(server, refusal(said), "Hi.").text == "Hi."
    assert limit_in(bodies(server)[1]) == 512


def test_langchains_profile_gives_the_window_and_the_features(server):
    server.routes["/v1/models"] = {"data": [{"id": "gpt-4.1"}, {"id": "gpt-5.2-pro"}]}
    assert connect("openai:gpt-4.1").limits.window > 1_000_000
    assert connect("openai:o3").limits.window == 128_000
    reply_to(server, "Hi.", model="openai:gpt-5.2-pro")
    assert "temperature" not in bodies(server)[0]


def test_ollama_behind_v1_gets_the_window_that_it_really_has(server):
    server.routes["/v1/models"] = {"data": [{"id": "m:latest", "owned_by": "library"}, {"id": "n:latest"}]}
    server.routes["/api/show"] = {
        "parameters": "stop x\nnum_ctx    6000",
        "model_info": {"general.parameter_count": 3e8},
    }
    endpoint = connect("openai:m")
    assert (endpoint.limits.window, endpoint.profile.name) == (6000, "small")
    server.routes["/v1/models"]["data"][1]["owned_by"] = "library"
    server.routes["/api/ps"] = {"models": [{"name": "n:latest", "context_length": 2048}]}
    assert connect("openai:n").limits.window == 2048


def test_a_server_that_lists_no_window_is_asked_for_it(server):
    server.routes |= {"/v1/models": {"data": [{"id": "m"}]}, "/props": {"default_generation_settings": {"n_ctx": 3000}}}
    assert connect("openai:m").limits.window == 3000


@pytest.mark.parametrize("warm", [False, True], ids=["first call", "later call"])
@pytest.mark.parametrize(("window", "over"), [(4096, 1.01), (4096, 1.3), (5500, 1.1), (5500, 0.99), (4096, 0.9)])
def test_no_reply_to_a_prompt_that_was_cut_a_little_is_used(server, window, over, warm):
    server.routes["/v1/models"] = Status(404)
    text = "Seven words of it stand on each line.\n" * 2000

    def reply(asked):
        needed = len(asked.text) // 4 + 20
        return Ending("Whole." if needed <= window else "From a part.", usage={"prompt_tokens": min(needed, window)})

    def prompt(room):
        return [Message("user", clip(text[: int(window * over * 4)], room))]

    if warm:
        reply_to(server, reply, prompt=[Message("user", text[:4000])])
    assert reply_to(server, reply, prompt=prompt).text == "Whole."
    server.requests.clear()
    assert reply_to(server, reply, prompt=prompt).text == "Whole."
    assert len([asked for asked in server.script.asked if asked.phase != "window"]) == 1
    assert over > 1 or len(server.chats) == 1


def test_a_prompt_that_the_server_cut_silently_is_fitted_again(server):
    server.routes["/v1/models"] = Status(404)

    def reply(asked):
        needed = len(asked.text.split())
        return Ending("Whole." if needed < 4096 else "From a part.", usage={"prompt_tokens": min(needed, 4096)})

    step = Step(lambda caller: caller.say(Speaker("A"), long_prompt))
    server.script = Script(other=reply)
    assert (step.run().text, step.usage["calls"]) == ("Whole.", 2)
    with pytest.raises(TercetError, match="--context-window"):
        reply_to(server, reply, prompt=long_prompt(20_000), model="openai:other")


@pytest.mark.parametrize("provider", ["openai", "ollama", "watsonx", "anthropic"], indirect=True)
def test_an_image_reaches_a_model_that_sees_and_a_note_one_that_does_not(provider):
    prompt = [Message("user", "What is this?", images=(PICTURE,))]
    reply_to(provider, refusal("This model does not support image input."), "Hi.", prompt=prompt)
    seen, unseen = (request["raw"].decode() for request in provider.chats)
    assert "aGVsbG8=" in seen and "cannot see" not in seen
    assert "aGVsbG8=" not in unseen and "cannot see" in unseen


def test_ollama_reports_size_and_abilities(server):
    server.routes["/api/show"] = {"model_info": {"general.parameter_count": 352e6}, "capabilities": ["completion"]}
    call = {"id": "call00000", "name": "weather", "args": {"city": "Ghent"}}
    prompt = [Message("user", "Look.", images=(PICTURE,)), calling([call, call]), *[answering(call, "Rain.")] * 2]
    reply_to(server, "Wet.", prompt=prompt, speaker=WITH_TOOLS, model="ollama:m", reasoning="high")
    (body,) = bodies(server)
    assert not (body.get("tools") or body.get("think") or body["messages"][1].get("images"))
    assert [message["role"] for message in body["messages"]] == ["system", "user", "assistant", "user"]
    assert body["messages"][3]["content"].count("Rain.") == 2
    assert connect("ollama:m").profile.name == "small"


@pytest.mark.parametrize(
    ("name", "parameters", "profile"),
    [
        ("hf:ibm-granite/granite-4.0-350m", None, "small"),
        ("ollama:qwen3:1.7B", None, "small"),
        ("ollama:llama3.1:8b", None, "capable"),
        ("openai:qwen-turbo-1m", None, "capable"),
        ("openai:gpt-5", None, "capable"),
        ("ollama:tiny-1b", 7e9, "capable"),
    ],
)
def test_the_profile_follows_the_size(name, parameters, profile):
    assert profile_of(name, parameters).name == profile

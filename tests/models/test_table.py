"""Naming a provider, and the doctor's report on it."""

import json
import sys
import time

import pytest

from tercet import TercetError, compat
from tercet.errors import InputError
from tercet.models.replies import choice_schema
from tercet.models.settings import full_name
from tests.loopback import Ending, Raw, Status
from tests.models.calling import WITH_TOOLS, bodies, reply_to
from tests.scripted import Script


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("HF", "hf:ibm-granite/granite-4.0-350m"),
        (" Anthropic : claude-x ", "anthropic:claude-x"),
        ("Google-GenAI:gemini", "google_genai:gemini"),
        ("bedrock:us.model-v1:0", "bedrock:us.model-v1:0"),
        ("ibm:m", "watsonx:m"),
    ],
)
def test_names(written, name):
    assert full_name(written) == name


@pytest.mark.parametrize(
    ("written", "message"),
    [("antropic:x", "'anthropic'"), ("groq", "groq:NAME"), ("hf:~nobody-here/m", "does not exist")],
)
def test_bad_names(written, message):
    with pytest.raises(InputError, match=message):
        full_name(written)


def test_langchain_still_lists_its_providers():
    assert {"anthropic", "google_genai", "azure_openai", "bedrock"} <= set(compat.langchain_providers())


def test_a_missing_package_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_mistralai", None)
    with pytest.raises(TercetError, match="pip install langchain-mistralai"):
        reply_to(server, "Hi.", model="mistralai:small")


def test_another_provider_gets_settings_schemas_continuations_and_retries(server, monkeypatch, waits):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url)
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "k")
    with pytest.raises(TercetError, match="cannot set the provider up"):
        reply_to(server, "Hi.", model="azure_openai:m")
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    replies = Status(429, headers={"retry-after": "9"}), Ending("Two and ", "length"), "two."
    schema = choice_schema("choice", ["a"])
    assert reply_to(server, *replies, schema=schema, model="azure_openai:m", seed=4).text == "Two and two."
    first = bodies(server)[0]
    assert (waits, len(server.chats)) == ([9], 3)
    assert (first["seed"], first["temperature"], first["max_completion_tokens"]) == (4, 0.2, 4096)
    assert first["response_format"]["json_schema"]["schema"] == schema


def test_anthropic_gets_a_schema_where_its_profile_says_so_and_names_its_key(anthropic, monkeypatch):
    reply_to(anthropic, "a", schema=choice_schema("choice", ["a"]), model="anthropic:claude-haiku-4-5")
    assert bodies(anthropic)[0]["output_config"]["format"]["type"] == "json_schema"
    with pytest.raises(TercetError, match="ANTHROPIC_API_KEY"):
        reply_to(anthropic, Status(401), model="anthropic:m")


@pytest.mark.parametrize("said", ["You must be verified to stream this model.", "Cannot use tools with stream"])
def test_a_server_that_refuses_to_stream(server, said):
    assert reply_to(server, Status(400, said), "Hi.", speaker=WITH_TOOLS, streamed=True).text == "Hi."
    assert [(bool(body.get("stream")), "tools" in body) for body in bodies(server)] == [(True, True), (False, True)]


def test_a_server_that_answers_a_stream_in_one_piece_is_paid_once(server):
    calls = [{"id": city, "function": {"name": "weather", "arguments": json.dumps({"city": city})}} for city in "AB"]
    choice = {"message": {"role": "assistant", "content": "Hi.", "tool_calls": calls}, "finish_reason": "tool_calls"}
    whole = Raw([json.dumps({"choices": [choice]}).encode()], {"content-type": "application/json"})
    reply = reply_to(server, whole, speaker=WITH_TOOLS, streamed=True)
    assert (reply.text, [call["args"]["city"] for call in reply.tool_calls]) == ("Hi.", ["A", "B"])
    assert [body["stream"] for body in bodies(server)] == [True]


def test_a_server_that_refuses_stream_options(server):
    assert reply_to(server, Status(422, "Extra inputs are not permitted: stream_options"), "Hi.", streamed=True).text
    assert ["stream_options" in body for body in bodies(server)] == [True, False]


@pytest.fixture
def model_alone(monkeypatch):
    """The other parts have their own tests, and a browser is slow to start."""
    from tercet.cli import doctor

    monkeypatch.setattr(doctor, "PARTS", doctor.PARTS[:2])


def test_the_doctor_looks_at_every_part(server, cli):
    def reply(asked):
        call = {"name": "weather", "arguments": {"city": "Ghent"}}
        return '{"colour": "blue"}' if asked.agent == "Schemas" else Ending("", tool_call=call)

    server.script = Script(other=reply)
    found = {each["part"]: each for each in cli("doctor", "--json").json}
    assert list(found) == ["model", "store", "sandbox", "browser", "node", "embedder"]
    assert found["model"]["detail"].count("window 8,192; profile capable; schemas hold; calls tools natively; took")
    assert found["store"]["works"] and all(each["detail"] for each in found.values())


def test_the_doctor_says_what_a_model_lacks(server, cli, model_alone):
    server.routes |= {"/v1/models": Status(404)}
    server.script = Script(other="Blue.")
    done = cli("doctor")
    assert done.returncode == 0
    assert all(words in done.stdout for words in ("window assumed", "schemas are ignored", "called none"))


def test_the_doctor_waits_for_a_slow_model_says_why_and_tells_its_speed(server, cli, model_alone, monkeypatch):
    monkeypatch.setattr("tercet.cli.doctor.SLOW", 0.1)
    monkeypatch.setattr("tercet.cli.doctor.PATIENCE", 0.5)
    monkeypatch.setattr("tercet.checkpoints.probe", lambda: (True, "fine"))
    server.script = Script(other=[lambda asked: time.sleep(1) or "Blue.", "Rain."])
    done = cli("doctor", "--model", "ollama:m")
    assert done.returncode == 0 and "has to load first" in done.stderr
    assert "reads 100.0 tokens a second and writes 5.0" in done.stdout


def test_the_doctor_names_the_fix_without_retrying(server, cli, model_alone):
    server.routes["/api/show"] = Status(404)
    done = cli("doctor", "--model", "ollama:gone")
    assert done.returncode == 1
    assert "`ollama pull gone`" in done.stdout and "ok      store" in done.stdout
    server.routes["/api/show"] = Status(503)
    assert cli("doctor", "--model", "ollama:m").returncode == 1
    assert len(server.requests) == 2

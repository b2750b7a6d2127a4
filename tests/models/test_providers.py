"""The real clients against loopback servers: every fault that a provider hides by default."""

import json
import os
import subprocess
import threading
import time
from pathlib import Path

import pytest

from tercet import Agent, Team, TercetError
from tercet.graphs import chat, chatchain, rewoo
from tests.conftest import TERCET, free_port, thread
from tests.loopback import Ending, Loopback, Status
from tests.models.calling import JOKE, KEY, limit_in, say
from tests.scripted import Script, plan


@pytest.mark.parametrize("provider", ["openai", "ollama", "watsonx"], indirect=True)
def test_all_three_workflows(provider):
    assert chatchain.graph.invoke({"task": "Double a number."})["verdict"] == "verified"
    assert rewoo.graph.invoke({"question": "What is it?"})["steps"][-1]["output"] == "42"
    assert len(chat.graph.invoke({"team": "email"})["messages"]) == 5
    bodies = [request["body"] for request in provider.chats]
    assert {limit_in(body) for body in bodies} == {2048}
    decisions = [asked.kind in ("modality", "language", "plan") for asked in provider.script.asked]
    schemas = [bool(body.get("format") or body.get("response_format")) for body in bodies]
    assert all(schema for schema, decision in zip(schemas, decisions, strict=True) if decision)
    assert not any(schema for schema, asked in zip(schemas, provider.script.asked, strict=True) if asked.kind == "code")


@pytest.mark.parametrize("streamed", [False, True])
def test_a_cut_reply_is_continued(provider, streamed):
    result = say(provider, Ending("Two and tw", "length"), "o make four.", streamed=streamed)
    assert result["summary"] == "Two and two make four."
    assert [result["usage"][key] for key in ("calls", "input_tokens", "output_tokens")] == [2, 20, 10]


def test_a_reply_that_never_ends_is_marked(provider):
    result = say(provider, *(Ending(f"part {n} ", "length") for n in range(9)))
    assert "cut off" in result["summary"]
    assert result["usage"]["calls"] == 4


def test_a_stream_with_no_final_frame_is_not_a_reply(provider):
    assert say(provider, Ending("Half a th", None), "Whole.", streamed=True)["summary"] == "Whole."


@pytest.mark.parametrize(("reason", "whole"), [("time_limit", "Half whole."), ("error", "whole.")])
def test_watsonx_finishes_that_look_normal(watsonx, reason, whole):
    assert say(watsonx, Ending("Half ", reason), "whole.", model="WATSONX:m")["summary"] == whole


def test_retry_after_is_honoured(provider, waits):
    assert say(provider, Status(429, headers={"Retry-After": "17"}), "Late.", streamed=True)["summary"] == "Late."
    assert (len(provider.chats), waits) == (2, [17])


def test_there_is_one_retry_layer(provider, monkeypatch, waits):
    monkeypatch.setenv("TERCET_ATTEMPTS", "2")
    with pytest.raises(TercetError, match="503"):
        say(provider, Status(503))
    assert len(provider.chats) == 2


@pytest.mark.parametrize(
    ("refusal", "message"),
    [(Status(401, f"bad key {KEY}"), "key was refused"), (Status(403, "token_quota_reached"), "quota is spent")],
)
def test_a_refusal_is_not_retried_and_leaves_the_run_resumable(provider, store, tmp_path, refusal, message):
    provider.script = Script(speak=[refusal, "Back."])
    graph = chat.build_graph(checkpointer=store)
    with pytest.raises(TercetError, match=message):
        graph.invoke(JOKE, thread())
    assert len(provider.chats) == 1
    assert store.find("t")["status"] == "error"
    assert graph.invoke(None, thread())["summary"] == "Back."
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


def test_a_silent_server_times_out(provider, monkeypatch):
    monkeypatch.setenv("TERCET_TIMEOUT", "0.4")
    monkeypatch.setenv("TERCET_ATTEMPTS", "1")
    with pytest.raises(TercetError, match="TERCET_TIMEOUT"):
        say(provider, lambda asked: time.sleep(3) or "Too late.")


@pytest.mark.parametrize("provider", ["openai", "ollama", "watsonx"], indirect=True)
def test_a_refused_schema_is_dropped(provider):
    provider.script = Script(plan=[Status(400, "no such format"), "No plan.", "#E1 = Calculator[1 + 1]"])
    assert rewoo.graph.invoke({"question": "Sum?"})["steps"][0]["output"] == "2"
    assert "no steps" in provider.chats[2]["body"]["messages"][-1]["content"]
    assert not (provider.chats[1]["body"].get("format") or provider.chats[1]["body"].get("response_format"))


@pytest.mark.parametrize("native", [True, False])
def test_tools_with_and_without_the_servers_help(provider, native):
    call = {"name": "calculator", "arguments": {"expression": "6 * 7"}}
    first = [Ending("", tool_call=call)] if native else [Status(400, "does not support tools"), json.dumps(call)]
    provider.script = Script(speak=[*first, lambda asked: "Got 42." if "42" in str(asked.last) else "Lost."])
    team = Team([Agent("A", tools=["calculator"])], max_round=1)
    assert chat.build_graph(team=team).invoke({"message": "Multiply."})["summary"] == "Got 42."


def test_watsonx_never_sends_the_key_unverified(watsonx, monkeypatch):
    monkeypatch.delenv("TERCET_CA_BUNDLE")
    with pytest.raises(TercetError, match=r"certificate.*TERCET_CA_BUNDLE"):
        say(watsonx, "Hi.", model="watsonx:m")
    assert not watsonx.requests


def test_watsonx_lists_valid_ids_connects_once_and_keeps_the_lite_rate(watsonx, monkeypatch):
    monkeypatch.delenv("TERCET_WATSONX_RATE")
    with pytest.raises(TercetError, match="Valid ids: m"):
        say(watsonx, "Hi.", model="watsonx:gone")
    watsonx.requests.clear()
    rewoo.build_graph("watsonx:m").invoke({"question": "What?"})
    times = [request["at"] for request in watsonx.chats]
    assert times[-1] - times[0] >= 1
    assert sum("/version" in request["path"] for request in watsonx.requests) == 1


def test_ollama_gets_one_window_and_no_truncation(server):
    server.window = 131_072
    rewoo.build_graph("ollama:m", seed=3, temperature=0).invoke({"question": "What?"})
    for body in (request["body"] for request in server.chats):
        assert (body["truncate"], body["shift"]) == (False, False)
        assert body["options"] == {"num_ctx": 16_384, "num_predict": 4096, "temperature": 0, "seed": 3}


def test_ollama_takes_four_calls_at_once(server):
    barrier, running = threading.Barrier(4, timeout=20), threading.Semaphore(4)

    def reply(asked):
        if not running.acquire(blocking=False):
            return "a fifth"
        barrier.wait()
        running.release()
        return "one of four"

    server.script = Script(plan=plan(*(("LLM", f"step {n}") for n in range(8))), other=reply)
    steps = rewoo.build_graph("ollama:m").invoke({"question": "What?"})["steps"]
    assert [step["output"] for step in steps] == ["one of four"] * 8


def test_ollamas_faults_name_their_fix(server, monkeypatch):
    with pytest.raises(TercetError, match="--context-window"):
        say(server, Status(400, "the input length exceeds the context length"), model="ollama:m")
    server.routes["/api/show"] = Status(404, "model not found")
    with pytest.raises(TercetError, match="`ollama pull gone`"):
        say(server, "Hi.", model="ollama:gone")
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("TERCET_ATTEMPTS", "1")
    with pytest.raises(TercetError, match="`ollama serve`"):
        say(server, "Hi.", model="ollama:m")


def test_a_prompt_that_cannot_fit_is_not_sent(server):
    with pytest.raises(TercetError, match="--context-window"):
        chat.build_graph(context_window=512).invoke(JOKE | {"message": "word " * 2000})
    assert not server.chats


@pytest.mark.parametrize("provider", ["openai", "ollama", "anthropic"])
def test_a_graph_takes_its_keys_from_the_env_file_and_changes_nothing(server, monkeypatch, provider):
    for name in "TERCET_MODEL", "OPENAI_BASE_URL", "OLLAMA_HOST":
        monkeypatch.delenv(name)
    urls = f"OPENAI_BASE_URL={server.url}/v1\nOLLAMA_HOST={server.url}\nANTHROPIC_BASE_URL={server.url}\n"
    Path(".env").write_text(f"{urls}TERCET_MODEL={provider}:m\n{provider.upper()}_API_KEY=key-from-the-file\nOTHER=1\n")
    before, during = dict(os.environ), []
    server.script = Script(speak=lambda asked: during.append(dict(os.environ)) or "A joke.")
    assert chat.build_graph().invoke(JOKE)["summary"] == "A joke."
    assert "key-from-the-file" in str(server.chats[0]["headers"]) and during == [before] == [dict(os.environ)]
    assert "key-from-the-file" not in str(TercetError("It said key-from-the-file."))


def test_a_model_for_a_role_and_its_cost(server):
    graph = chat.build_graph(models={"writer": "ollama:m"}, prices={"ollama:m": (1000, 2000)})
    usage = graph.invoke({"team": "email"})["usage"]
    assert [request["path"] for request in server.chats] == ["/v1/chat/completions", "/api/chat"] * 2
    assert usage["cost"] == usage["by_agent"]["Writer"]["cost"] == pytest.approx(0.04)


@pytest.mark.parametrize("tracing", [True, False])
def test_langsmith_gets_traces_only_when_asked(server, monkeypatch, tracing):
    with Loopback() as langsmith:
        langsmith.routes = {"/info": {}, "/runs/multipart": {}, "/runs/batch": {}}
        monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.url)
        Path(".env").write_text("LANGSMITH_TRACING=true\nLANGCHAIN_TRACING_V2=true\nLANGSMITH_API_KEY=k\n")
        if tracing:
            monkeypatch.setenv("LANGSMITH_TRACING", "true")
        run = json.loads(subprocess.check_output([*TERCET, "chat", "joke", "--json", "-q"]))["run"]
    sent = b"".join(request["raw"] for request in langsmith.requests).decode(errors="replace")
    wanted = ('"chat: Comedian"', '"agent":"Comedian"', '"phase":"chat"', f'"run":"{run}"')
    assert all(part in sent for part in wanted) if tracing else not langsmith.requests

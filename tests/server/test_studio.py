"""A real `langgraph dev`, driven through langgraph-sdk and through --server."""

import os
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from langgraph_sdk import get_sync_client

from tests.conftest import ROOT, free_port, write
from tests.loopback import Loopback
from tests.scripted import PROGRAM, Script
from tests.services import running, serving

KEY = "key-that-must-stay-secret"
pytestmark = pytest.mark.xdist_group("studio")


@pytest.fixture(scope="module")
def dev(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("studio"), free_port()
    project = folder / "project"
    for name in "graphs", "tercet/server":
        shutil.copytree(ROOT / name, project / name)
    shutil.copy(ROOT / "langgraph.json", project)
    with Loopback() as models:
        shared = {"TERCET_HOME": str(folder / "home"), "OPENAI_BASE_URL": f"{models.url}/v1", "OPENAI_API_KEY": KEY}
        quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "1", "LANGSMITH_TRACING": "false"}
        environment = {name: os.environ[name] for name in ("PATH", "HOME")} | shared | quiet
        environment |= {"TERCET_MODEL": "openai:m", "PYTHONPATH": str(ROOT)}
        command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--port", str(port)]
        with running(command, log := folder / "log", cwd=project, env=environment) as process:
            serving(process, f"{(url := f'http://127.0.0.1:{port}')}/ok", log)
            yield SimpleNamespace(
                url=url, models=models, shared=shared, folder=folder, client=get_sync_client(url=url, api_key=None)
            )


@pytest.fixture
def studio(dev, monkeypatch):
    for name, value in dev.shared.items():
        monkeypatch.setenv(name, value)
    dev.models.script = Script()
    return dev


def test_forms_and_drawings(studio):
    def edges(name):
        return {(edge["source"], edge["target"]) for edge in studio.client.assistants.get_graph(name)["edges"]}

    assert {
        ("CodeReview", "CodeReviewComment"),
        ("CodeReviewModification", "CodeReview"),
        ("CodeReview", "Test"),
    } <= edges("chatchain")
    assert {("schedule", "worker"), ("worker", "schedule"), ("schedule", "solve")} <= edges("rewoo")
    assert {("router", "agent"), ("agent", "router")} <= edges("chat")
    for assistant in studio.client.assistants.search():
        schemas = studio.client.assistants.get_schemas(assistant["assistant_id"])
        assert all(field["description"] for field in schemas["input_schema"]["properties"].values())
        assert "model" in schemas["context_schema"]["properties"]
        assert "usage" in schemas["output_schema"]["properties"]


def test_studio_starts_a_run_and_the_command_line_finishes_it(studio, cli):
    run = studio.client.threads.create()["thread_id"]
    inputs = {"team": {"agents": [{"name": "A"}, {"name": "Me", "human_input_mode": "ALWAYS"}], "max_round": 3}}
    inputs["messages"] = [{"type": "human", "content": [{"type": "text", "text": "Hello"}]}]
    events = list(
        studio.client.runs.stream(
            run, "chat", input=inputs, context={"model": "openai:other"}, stream_mode=["messages-tuple"]
        )
    )
    assert len([part for part in events if part.event == "messages" and part.data[0]["content"]]) >= 2
    assert cli("show", run, "--json").json["status"] == "waiting"
    assert cli("resume", run, "--reply", "Mine.", "--json").json["status"] == "done"
    assert studio.models.chats[-1]["body"]["model"] == "other"
    assert studio.client.threads.get_state(run)["values"]["messages"][2]["content"] == "Mine."


def test_the_command_line_starts_a_run_and_studio_finishes_it(studio, cli):
    run = cli("build", "Double it.", "--config", "human", "--json").json["run"]
    assert run in [each["thread_id"] for each in studio.client.threads.search()]
    state = studio.client.threads.get_state(run)
    assert (state["next"], state["interrupts"][0]["value"]["kind"]) == (["CodeReviewHuman"], "review")
    assert studio.client.runs.wait(run, "chatchain", command={"resume": "exit"})["verdict"] == "verified"
    assert cli("show", run, "--json").json["usage"]["calls"] == len(studio.models.script.asked) == 4


def test_a_run_in_studio_has_one_owner(studio, cli):
    waiting, release = threading.Event(), threading.Event()
    studio.models.script = Script(speak=lambda asked: (waiting.set(), release.wait(60), "Ha.")[2])
    run = studio.client.threads.create()["thread_id"]
    started = studio.client.runs.create(run, "chat", input={"team": "joke"})
    assert waiting.wait(60)
    assert "already running" in cli("resume", run).stderr
    release.set()
    assert studio.client.runs.join(run, started["run_id"])["summary"] == "Ha."


def test_a_build_through_server_arrives_here_and_reloads_nothing(studio, cli):
    stopped = cli("build", "Double it.", "--server", studio.url, "--out", "mine", "--max-calls", 3, "--json")
    assert stopped.json, stopped.stderr
    assert stopped.json["status"] == "stopped" and "Coding · Programmer" in stopped.stderr
    done = cli("resume", "last", "--server", studio.url, "--max-calls", 9, "--json").json
    assert (done["verdict"], Path("mine/main.py").read_text(), len(studio.models.script.asked)) == (
        "verified",
        PROGRAM,
        4,
    )
    assert done["run"] in [each["run"] for each in cli("runs", "--server", studio.url, "--json").json]
    assert "CodeReviewComment" in cli("show", done["run"], "--server", studio.url).stdout
    assert "Reloading" not in (studio.folder / "log").read_text()
    assert not any(KEY.encode() in path.read_bytes() for path in studio.folder.rglob("*") if path.is_file())


def test_a_build_that_the_server_wrote_in_this_very_folder_is_left_as_it_is(studio, cli, monkeypatch):
    monkeypatch.chdir(studio.folder / "home")
    monkeypatch.setenv("TERCET_HOME", str(studio.folder / "client"))
    done = cli("build", "Double it.", "--server", studio.url, "--json").json
    assert Path(done["path"], "main.py").read_text() == PROGRAM
    assert not list(Path(done["path"]).glob("*.tercet-new")) and not done["notes"]


def test_a_request_gets_nothing_that_the_operator_did_not_allow(studio, cli):
    outside = write(studio.folder / "outside.txt", "private")
    assert "--concurrency is the" in cli("ask", "What?", "--concurrency", 2, "--server", studio.url).stderr
    refused = cli("ask", "What?", "--docs", outside, "--server", studio.url)
    assert refused.returncode and "outside the allowed folders" in refused.stderr
    for graph, inputs in (
        ("chatchain", {"task": "x", "sandbox": "none"}),
        ("rewoo", {"question": "x", "search_urls": {}}),
    ):
        with pytest.raises(Exception, match="unknown key"):
            studio.client.runs.wait(None, graph, input=inputs)
    body = '{"assistant_id": "chat", "input": {"team": "joke"}}'
    assert (
        httpx.post(f"{studio.url}/runs/wait", content=body, headers={"Origin": "https://other.example"}).status_code
        == 403
    )
    assert not studio.models.script.asked
    assert httpx.get(f"{studio.url}/ok", headers={"Origin": "https://smith.langchain.com"}).status_code == 200

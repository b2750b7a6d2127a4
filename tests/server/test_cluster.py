"""Real Postgres, Redis and two Aegra workers."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import httpx
import pytest

from tercet.checkpoints import RunBusy, open_store
from tercet.graphs import chat
from tercet.runs.remote import Remote
from tercet.runs.runner import Job
from tests.conftest import TERCET, thread, write
from tests.loopback import Loopback
from tests.scripted import PROGRAM, Script
from tests.services import TOKEN, Cluster, Postgres, wait_until

pytestmark = pytest.mark.cluster
CALLS = {"build": 4, "ask": 4, "chat": 4}
INPUTS = {"build": "task", "ask": "question", "chat": "message"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Loopback() as models, Cluster(tmp_path_factory.mktemp("cluster"), models.url) as cluster:
        cluster.models, cluster.worker = models, cluster.add_worker()
        yield cluster


@pytest.fixture
def cluster(shared, monkeypatch):
    monkeypatch.setenv("TERCET_TOKEN", TOKEN)
    shared.models.script = Script()
    shared.models.requests.clear()
    return shared


def test_every_command_on_postgres_and_across_its_restart(cli, server, monkeypatch):
    with Postgres() as postgres:
        monkeypatch.setenv("TERCET_DB", postgres.url)
        assert cli("build", "Double it.", "--max-calls", 2).returncode == 1
        postgres.control("restart")
        assert cli("resume", "last", "--max-calls", 9, "--json").json["usage"]["calls"] == len(server.chats) == 4
        assert cli("fork", "last", "--at", 4, "--max-calls", 9, "--json").json["verdict"] == "verified"
        for command in ["export", "last", "copy"], ["show", "last", "--html", "run.html"], ["delete", "last"]:
            assert cli(*command).returncode == 0
        assert len(cli("runs", "--json").json) == 1
        with open_store() as here, open_store() as there:
            events = chat.build_graph(checkpointer=here).stream({"team": "email"}, thread())
            next(events)
            assert there.find("t")["status"] == "running"
            with pytest.raises(RunBusy):
                chat.build_graph(checkpointer=there).invoke(None, thread())
            events.close()


def test_a_request_with_no_token_is_refused(cluster, cli, monkeypatch):
    assert httpx.post(f"{cluster.worker.url}/threads", json={}).status_code == 401
    monkeypatch.setenv("TERCET_TOKEN", "another")
    assert "TERCET_TOKEN" in cli("runs", "--server", cluster.worker.url).stderr


def test_submitting_or_resuming_twice_runs_once(cluster):
    remote, run = Remote(cluster.worker.url), str(uuid4())
    team = {"agents": [{"name": "A"}, {"name": "Me", "human_input_mode": "ALWAYS"}], "max_round": 4}
    cluster.models.script = Script(speak=lambda asked: time.sleep(1) or "Slowly.")
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: remote.start(Job("chat", {"team": team, "message": "Go."}), run, None), range(2)))
        waiting = remote.find(run)
        pause = remote.result(waiting)["interrupt"]
        list(pool.map(lambda _: remote.resume(waiting, "Mine.", {}, None), range(2)))
    result = remote.result(remote.find(run))
    assert (pause["kind"], result["status"]) == ("message", "waiting")
    assert [each["content"] for each in result["messages"]] == ["Go.", "Slowly.", "Mine.", "Slowly."]
    assert len(cluster.models.chats) == 2


def test_thirty_runs_outlive_a_killed_worker(cluster):
    doomed, script, release, held = cluster.add_worker(), Script(), threading.Event(), []

    def reply(asked):
        # Hold each run's last call, so that exactly those are in flight when the worker dies.
        text = script(asked)
        if asked.kind in ("manual", "solve") or "Reviewer: Reviewer" in asked.last:
            held.append(asked.messages)
            release.wait(200)
        return text

    cluster.models.script = reply
    rows = [
        {"workflow": name, INPUTS[name]: f"Number {n}.", **({"team": "email"} if name == "chat" else {})}
        for n in range(10)
        for name in CALLS
    ]
    write("in.jsonl", "\n".join(map(json.dumps, rows)))
    with subprocess.Popen(
        [*TERCET, "batch", "in.jsonl", "--out", "out.jsonl", "--jobs", "30", "--server", cluster.worker.url]
    ) as batch:
        try:
            wait_until(lambda: len(held) == 30, 180)
            doomed.kill()
            doomed.wait()
            release.set()
            assert batch.wait(180) == 0
        finally:
            batch.kill()
    for result in map(json.loads, Path("out.jsonl").read_text().splitlines()):
        assert (result["status"], result["usage"]["calls"]) == ("done", CALLS[result["workflow"]])
        assert result["workflow"] != "build" or Path(result["path"], "main.py").read_text() == PROGRAM
    repeated = len(held) - 30
    assert 14 <= repeated <= 16  # a worker takes 16 jobs
    assert len(script.asked) == 10 * sum(CALLS.values()) + repeated


def test_a_restart_of_postgres_loses_no_run(cluster, cli, monkeypatch):
    cluster.models.script = Script(
        speak=["First.", lambda asked: cluster.postgres.control("restart") or "Second.", "Later."]
    )
    result = cli("chat", "email", "--server", cluster.worker.url, "--json").json
    if result["status"] != "done":
        result = cli("resume", result["run"], "--server", cluster.worker.url, "--json").json
    assert (result["status"], result["messages"][1]["content"], len(result["messages"])) == ("done", "First.", 5)
    assert len(cluster.models.chats) <= 5
    monkeypatch.setenv("TERCET_DB", cluster.postgres.url)
    assert cli("show", result["run"], "--json").json["messages"] == result["messages"]

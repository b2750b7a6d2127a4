"""Resuming, forking, owning and storing runs."""

import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from tercet import TercetError
from tercet.checkpoints import RunBusy, open_store
from tercet.graphs import chat, rewoo
from tests.conftest import TERCET, thread, write
from tests.scripted import PROGRAM, Script, block, plan


@pytest.fixture
def held(server):
    """A chat in another process, stuck in its second call until released."""
    waiting, release = threading.Event(), threading.Event()

    def hold(asked):
        waiting.set()
        release.wait(60)
        return "Second."

    server.script = Script(speak=["First.", hold, "Third.", "Fourth."])
    with subprocess.Popen(
        [*TERCET, "chat", "email"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        assert waiting.wait(60)
        yield process, release
        release.set()
        process.kill()


def test_one_owner_and_a_dead_owners_lock_is_free(held, cli, server, monkeypatch, tmp_path):
    process, _ = held
    assert cli("runs", "--json").json[0]["status"] == "running"
    for command in "resume", "delete":
        refused = cli(command, "last")
        assert refused.returncode == 1 and "already running" in refused.stderr
    process.kill()
    process.wait()
    (listed,) = cli("runs", "--json").json
    assert (listed["status"], listed["phase"], listed["tokens"]) == ("interrupted", "chat", 15)
    monkeypatch.chdir(tmp_path)
    assert cli("resume", "last", "--json").json["usage"]["calls"] == 4
    assert cli("resume", listed["run"][:6], "--json").json["status"] == "done"
    assert len(server.chats) == 5


@pytest.mark.parametrize(("presses", "calls"), [(1, 2), (2, 1)])
def test_ctrl_c(held, store, presses, calls):
    process, release = held
    process.send_signal(signal.SIGINT)
    while "Ctrl-C again" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGINT) if presses == 2 else release.set()
    assert "tercet resume" in process.stderr.read()
    assert process.wait() == 130
    assert (store.find("last")["status"], store.find("last")["calls"]) == ("interrupted", calls)


def test_a_budget_holds_across_resumes_and_the_model_can_change(cli, server):
    stopped = cli("build", "Double it.", "--max-calls", 2, "--out", "out", "--json")
    assert (stopped.returncode, stopped.json["status"], stopped.json["stop_reason"]) == (1, "stopped", "budget")
    assert f"tercet resume {stopped.json['run']} --max-calls" in stopped.stderr
    assert Path("out/main.py").read_text() == PROGRAM
    assert cli("resume", "last", "--json").json["usage"]["calls"] == len(server.chats) == 2
    assert cli("resume", "last", "--max-calls", 99, "--max-tokens", 40, "--model", "ollama:m").returncode == 1
    assert cli("resume", "last", "--max-tokens", 999, "--json").json["verdict"] == "verified"
    assert [request["path"] == "/api/chat" for request in server.chats] == [False] * 2 + [True] * 2


def test_parallel_steps_cannot_overspend_on_any_saver():
    script = Script(plan=plan(*(("LLM", f"step {n}") for n in range(6))))
    graph = rewoo.build_graph(script.model, InMemorySaver(), max_calls=3)
    (pause,) = graph.invoke({"question": "All?"}, thread())["__interrupt__"]
    assert (pause.value["kind"], len(script.asked)) == ("budget", 3)
    assert graph.invoke(Command(resume={"max_calls": 8}), thread())["usage"]["calls"] == len(script.asked) == 8


def test_a_fork_leaves_the_original_alone(cli, server):
    first = cli("build", "Double it.", "--out", "out", "--json").json
    before = cli("show", first["run"], "--json").json
    step = next(each["step"] for each in before["checkpoints"] if each["nodes"] == ["LanguageChoose"])
    server.script = Script(code=block(PROGRAM + "# another\n"))
    branch = cli("fork", "last", "--at", step, "--model", "ollama:m", "--json").json
    assert [asked.kind for asked in server.script.asked] == ["code", "review", "tests", "manual"]
    assert Path(branch["path"], "main.py").read_text().endswith("# another\n")
    assert Path("out/main.py").read_text() == PROGRAM
    assert cli("show", first["run"], "--json").json == before
    assert cli("fork", "last", "--at", 999).returncode == 2


def test_export_recreates_files_and_overwrites_none(cli, server):
    cli("build", "Double it.")
    assert cli("export", "last", "copy").returncode == 0
    assert Path("copy/main.py").read_text() == PROGRAM
    write("copy/main.py", "mine")
    assert cli("export", "last", "copy").returncode == 2
    assert Path("copy/main.py").read_text() == "mine"


def test_exact_prompts_are_kept_in_linear_space_and_delete_frees_it(cli, server, tmp_path, monkeypatch):
    server.window = 1_000_000
    server.script = Script(speak=lambda asked: os.urandom(250).hex())
    sizes = []
    for rounds in 20, 100:
        write("team.json", json.dumps({"agents": [{"name": "A"}, {"name": "B"}], "max_round": rounds}))
        with open_store(tmp_path / f"{rounds}.sqlite") as store:
            chat.build_graph(checkpointer=store, team="team.json").invoke({"message": "Go."})
        sizes.append((tmp_path / f"{rounds}.sqlite").stat().st_size)
    assert sizes[1] < 6 * sizes[0]
    monkeypatch.setenv("TERCET_DB", str(path := tmp_path / "100.sqlite"))
    assert (
        cli("show", "last", "--prompts", "--json").json["calls"][-1]["prompt"] == server.chats[-1]["body"]["messages"]
    )
    cli("delete", "last")
    assert path.stat().st_size < sizes[0] / 2


def test_sixteen_runs_share_a_new_file(tmp_path):
    def run(number):
        with open_store(tmp_path / "new.sqlite") as store:
            return chat.build_graph(Script().model, store).invoke({"team": "email"})["stop_reason"]

    assert list(ThreadPoolExecutor(16).map(run, range(16))) == ["round_limit"] * 16
    assert len(open_store(tmp_path / "new.sqlite").runs()) == 16
    assert (tmp_path / "new.sqlite").stat().st_mode & 0o077 == 0


def test_python_owns_its_run_too(store):
    graph = chat.build_graph(Script().model, store)
    events = graph.stream({"team": "email"}, thread())
    next(events)
    with pytest.raises(RunBusy):
        asyncio.run(graph.ainvoke(None, thread()))
    events.close()
    assert asyncio.run(graph.ainvoke(None, thread()))["stop_reason"] == "round_limit"
    assert (store.find("t")["status"], store.find("t")["calls"]) == ("done", 4)


def test_a_full_disk_is_named_and_the_run_resumes(store):
    def fill(asked):
        store.conn.execute("PRAGMA max_page_count = 1")
        return os.urandom(20_000).hex()

    script = Script(speak=["First.", fill, "Second.", "Third.", "Fourth."])
    graph = chat.build_graph(script.model, store)
    with pytest.raises(TercetError, match="disk is full"):
        graph.invoke({"team": "email"}, thread())
    store.conn.execute("PRAGMA max_page_count = 99999")
    assert [each["content"] for each in graph.invoke(None, thread())["messages"][1:]] == [
        "First.",
        "Second.",
        "Third.",
        "Fourth.",
    ]


def test_a_newer_or_damaged_store_is_refused_and_kept(tmp_path):
    open_store(path := tmp_path / "runs.sqlite").close()
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("UPDATE tercet_format SET version = 99")
    with pytest.raises(TercetError, match="Upgrade Tercet"):
        open_store(path)
    path.write_text("not a database" * 99)
    with pytest.raises(TercetError, match="damaged"):
        open_store(path)
    assert path.read_text() == "not a database" * 99

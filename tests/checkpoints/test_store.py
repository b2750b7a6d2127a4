import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langgraph.errors import GraphDrained

from tercet import TercetError
from tercet.checkpoints import open_listing, open_store
from tercet.graphs import chat
from tests.conftest import free_port, thread, write
from tests.scripted import Script
from tests.services import wait_until


def test_a_fork_that_fails_leaves_nothing(store):
    chat.build_graph(Script().model, store).invoke({"team": "joke"}, thread())
    store.conn.execute("CREATE TRIGGER crash BEFORE INSERT ON tercet_runs BEGIN SELECT RAISE(ABORT, 'crash'); END")
    with pytest.raises((TercetError, sqlite3.Error), match="crash"):
        store.fork("t", "z")
    for table in "checkpoints", "writes":
        assert store.conn.execute(f"SELECT DISTINCT thread_id FROM {table}").fetchall() == [("t",)]


def test_another_process_sees_the_call_in_flight_and_can_stop_the_run(store):
    release = threading.Event()
    script = Script(speak=lambda asked: release.wait(30) and "First.")
    graph = chat.build_graph(script.model, store)
    with ThreadPoolExecutor(1) as pool, open_listing() as watcher:
        running = pool.submit(graph.invoke, {"team": "joke"}, thread())
        (flight,) = wait_until(lambda: watcher.live_calls("t"), 30)
        assert (flight["phase"], flight["agent"]) == ("chat", script.asked[0].agent)
        watcher.request_stop("t")
        threading.Timer(1, release.set).start()
        assert isinstance(running.exception(), GraphDrained)
        assert (watcher.find("t")["status"], watcher.live_calls("t")) == ("interrupted", [])
    assert graph.invoke(None, thread())["stop_reason"] == "round_limit"


def test_runs_are_found_by_words_in_any_spelling(store):
    graph = chat.build_graph(Script().model, store)
    for run, message in ("abc-1", "Un café à Zürich"), ("abd-cafe", "Tea"), ("x-3", "More CAFE"):
        graph.invoke({"team": "joke", "message": message}, thread(run))
    found = {query: [run["run"] for run in store.page(query=query)[0]] for query in ("Café", "zurich cafe", "ABD")}
    assert found == {"Café": ["x-3", "abc-1"], "zurich cafe": ["abc-1"], "ABD": ["abd-cafe"]}
    assert store.page(status="done", offset=1, limit=1) == ([store.find("abd")], 3)
    assert store.page(workflow="ask") == ([], 0)


def test_a_store_that_cannot_be_opened_gets_one_line(cli, monkeypatch):
    monkeypatch.setenv("TERCET_HOME", str(write("file", "") / "home"))
    done = cli("runs")
    assert done.returncode == 1 and "Set TERCET_HOME" in done.stderr
    with pytest.raises(TercetError, match="that the server is up") as refused:
        open_store(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")
    assert "hunter2" not in str(refused.value)


def test_a_run_that_ends_while_it_is_listed_is_listed_as_it_ended(store, monkeypatch):
    store._sql(
        "INSERT INTO tercet_runs (run, workflow, status, created, updated) VALUES ('t', 'chat', 'running', 1, 1)"
    )
    monkeypatch.setattr(store, "_is_owned", lambda run: store._update(run, status="done", calls=3))
    listed = store.find("t")
    assert (listed["status"], listed["calls"]) == ("done", 3)

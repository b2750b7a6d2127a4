import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import free_port, write
from tests.loopback import Loopback, Status
from tests.scripted import PROGRAM, Script, block, plan


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_help_loads_no_provider_and_no_langgraph():
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "tercet", "build", "--help"], capture_output=True, text=True
    )
    assert "--max-calls" in loaded.stdout
    assert not any(name in loaded.stderr for name in ("langgraph", "langchain", "torch", "openai", "ollama", "ibm_"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", ""], "task: it is empty"),
        (["build", "x" * 200_001], "the limit is 200,000"),
        (["build", "x", "--model", "olama"], "Did you mean 'ollama'"),
        (["build", "x", "--config", "nowhere"], "neither a folder"),
        (["build", "x", "--path", "nowhere"], "not a folder"),
        (["ask", "x", "--docs", "missing.txt"], "missing.txt"),
        (["ask", "x", "--plan", "missing.txt"], "missing.txt"),
        (["ask", "x", "--search", "tavily"], "TAVILY_API_KEY"),
        (["ask", "x", "--max-calls", "-1"], "max_calls"),
        (["chat", "emial"], "Did you mean 'email'"),
        (["show", "abc"], "no run"),
    ],
)
def test_bad_input(cli, server, arguments, message):
    done = cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr) < 300
    assert not server.requests and cli("runs", "--json").json == []


def test_a_stopped_ollama(cli, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{free_port()}")
    monkeypatch.setenv("TERCET_ATTEMPTS", "1")
    done = cli("chat", "joke", "--model", "OLLAMA", "--json")
    assert (done.returncode, done.json["status"]) == (1, "error")
    assert "ollama serve" in done.stderr and "tercet resume" in done.stderr


def test_progress_goes_to_stderr_and_text_stays_text(cli, server, monkeypatch):
    server.script = Script(speak="[bold]Ha\x1b]0;title\x07")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO("\ufeffA joke?\r\n".encode())))
    done = cli("chat", "joke", "-")
    assert done.stdout.startswith("User:\nA joke?\n")
    assert "chat · Comedian" in done.stderr and "10 tokens in" in done.stderr
    assert all("[bold]Ha" in text and "\x1b" not in text for text in (done.stdout, done.stderr))


def test_a_failed_build_exits_1_and_keeps_its_files(cli, server):
    server.script = Script(code=block("print(1 / 0)\n"))
    done = cli("build", "--task", "Divide.", "--name", "../a b", "--json")
    assert (done.returncode, done.json["status"], done.json["verdict"]) == (1, "done", "failed")
    assert Path(done.json["path"]).parent == Path("WareHouse").resolve()
    assert "ZeroDivisionError" in Path(done.json["path"], "verdict.md").read_text()


def test_changing_the_current_folder_writes_beside_it(cli, server):
    write("main.py", "print(1)\n")
    assert cli("build", "Double it.", "--path", ".", "--json").json["verdict"] == "verified"
    assert [path.name for path in Path().iterdir()] == ["main.py"]


def test_a_question_waits_and_the_report_needs_no_flag_repeated(cli, server):
    write("notes.txt", "Ghent lies on the Scheldt.")
    server.script = Script(plan=plan(("Search", "Ghent")))
    waiting = cli("ask", "River?", "--docs", "notes.txt", "--review-plan", "--out", "report.md")
    assert waiting.returncode == 3 and "--reply" in waiting.stderr
    done = cli("resume", "last", "--reply", "")
    assert "It is 42 [1]." in done.stdout and "notes.txt, line 1" in done.stdout
    assert "✓ #E1 Search[Ghent]" in done.stderr
    assert "Ghent lies on the Scheldt." in Path("report.md").read_text()
    assert "worker" in cli("show", "last").stdout and "River?" in cli("runs").stdout


def test_a_batch_reports_bad_lines_and_restarts_with_what_is_unfinished(cli, server):
    rows = [
        '{"workflow": "chat", "team": "joke"}',
        "",
        "{oops",
        '{"Workflow": "ASK", "question": "Q?", "id": 7}',
        '{"workflow": "ask"}',
    ]
    write("in.jsonl", "\ufeff" + "\r\n".join(rows))
    server.script = Script(solve=[Status(401), "Fine."])
    first = cli("batch", "in.jsonl", "--out", "out.jsonl", "--jobs", 3)
    assert first.returncode == 1 and "line 3: not valid JSON" in first.stderr and "line 5: question" in first.stderr
    calls = len(server.chats)
    with Path("out.jsonl").open("a") as file:
        file.write('{"torn": ')
    cli("batch", "in.jsonl", "--out", "out.jsonl")
    assert sorted((row["line"], row["status"]) for row in lines("out.jsonl")) == [
        (1, "done"),
        (3, "error"),
        (4, "done"),
        (5, "error"),
    ]
    assert len(server.chats) == calls + 1
    assert len(cli("runs", "--json").json) == 2
    assert cli("batch", "in.jsonl", "--out", write("mine.txt", "mine\n")).returncode == 2


def test_eval_of_questions_beside_both_baselines(cli, server):
    write("pool.jsonl", '{"title": "Ghent", "text": "It lies on the Scheldt river."}')
    write("set.jsonl", '{"_id": "a", "question": "River of Ghent?", "answer": "Scheldt", "gold_titles": ["Ghent"]}')
    server.script = Script(
        plan=plan(("Search", "Ghent")), solve=lambda asked: "The Scheldt river" if "Scheldt" in asked.last else "Seine"
    )
    systems = cli("eval", "set.jsonl", "--docs", "pool.jsonl", "--json").json["systems"]
    assert {name: round(system["scores"]["F1"]["mean"], 2) for name, system in systems.items()} == {
        "one call": 0,
        "retrieve once": 0.67,
        "ask": 0.67,
    }
    assert systems["ask"]["scores"]["gold evidence"]["mean"] == 1 and systems["one call"]["workflow_won"] == ["a"]
    assert "exact match" in cli("eval", "set.jsonl", "--docs", "pool.jsonl").stdout
    assert len(server.chats) == 1 + 1 + 3


def test_eval_counts_wrong_verified_verdicts(cli, server):
    problem = {"prompt": 'def double(n):\n    """Twice n."""\n', "entry_point": "double"}
    tests = [f"def check(candidate):\n    assert candidate(3) == {value}\n" for value in (6, 7)]
    write(
        "set.jsonl", "\n".join(json.dumps(problem | {"task_id": n + 1, "test": test}) for n, test in enumerate(tests))
    )
    server.script = Script(other=block(PROGRAM))
    systems = cli("eval", "set.jsonl", "--json").json["systems"]
    assert [
        systems[name]["scores"][key]["mean"]
        for name, key in [("one call", "pass"), ("build", "pass"), ("build", "wrong verified")]
    ] == [0.5] * 3
    assert not any("candidate" in asked.text for asked in server.script.asked)


@pytest.mark.parametrize(
    ("row", "scores"),
    [
        ({"question": "Sum?", "answer": "1 + 1\n#### 1,200"}, {"exact match": 1}),
        (
            {"question": "Summarize it", "reference": "It makes 1200 in all.", "docs": "d.txt"},
            {"ROUGE-1": 0.6, "cited sentences": 0.5},
        ),
    ],
)
def test_eval_of_numbers_and_summaries(cli, server, row, scores):
    write("d.txt", "Some text.")
    server.script = Script(solve="Hello there. It makes 1200 [1].")
    measured = cli("eval", write("set.jsonl", json.dumps(row)), "--json").json["systems"]["ask"]["scores"]
    assert {name: score["mean"] for name, score in measured.items()} == pytest.approx(scores)


def test_eval_uploads_only_when_asked(cli, server, monkeypatch):
    write("set.jsonl", '{"question": "Q?", "answer": "42"}')
    known = {"id": "00000000-0000-4000-8000-000000000001", "name": "n", "created_at": "2026-01-01T00:00:00"}
    project = known | {"tenant_id": known["id"], "reference_dataset_id": known["id"], "start_time": known["created_at"]}
    with Loopback() as langsmith:
        langsmith.routes = {
            "/info": {},
            "/datasets": known,
            "/examples/bulk": [],
            "/sessions": project,
            "/runs": {},
            "/feedback": {},
        }
        for name, value in {"ENDPOINT": langsmith.url, "API_KEY": "k", "TRACING": "false"}.items():
            monkeypatch.setenv(f"LANGSMITH_{name}", value)
        cli("eval", "set.jsonl")
        assert not langsmith.requests
        done = cli("eval", "set.jsonl", "--langsmith")
        assert done.returncode == 0, done.stderr
        assert {request["body"]["key"] for request in langsmith.requests if request["path"] == "/feedback"} == {
            "exact match",
            "F1",
        }

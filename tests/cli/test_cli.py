import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import free_port, write
from tests.loopback import Status
from tests.scripted import Script, block, plan


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.parametrize("workflow", ["chat", "chatchain"])
def test_a_workflow_loads_no_other(workflow):
    code = f"import sys, tercet.graphs.{workflow}; print(*[m for m in sys.modules if m.startswith('tercet.graphs.')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [f"tercet.graphs.{workflow}"]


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


def test_an_empty_follow_up_is_refused(cli, server):
    cli("chat", "joke")
    refused = cli("resume", "last", "--reply", " ")
    assert refused.returncode == cli("resume", "last", "--reply", "").returncode == 2
    assert "follow-up is empty" in refused.stderr and len(server.chats) == 1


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


def test_no_line_can_end_a_batch(cli, server):
    write("docs/~$report.docx", b"\x00not a document")
    rows = [
        {"workflow": "ask", "question": "Q?", "docs": ["docs/~$report.docx"]},
        {"workflow": "ask", "question": "Q?", "docs": ["~$report.docx"]},
        {"workflow": "build", "task": "x", "source": "a\0b"},
        {"workflow": "chat", "team": "n" * 5000},
        {"workflow": "chat", "team": "joke"},
    ]
    huge = '{"workflow": "chat", "team": "joke", "seed": ' + "9" * 5000 + "}"
    write("in.jsonl", "\n".join([huge, *map(json.dumps, rows)]))
    assert cli("batch", "in.jsonl", "--out", "out.jsonl").returncode == 1
    results = sorted(lines("out.jsonl"), key=lambda row: row["line"])
    assert [row["status"] for row in results] == ["error"] * 5 + ["done"]
    assert all(len(row["error"]) < 1100 for row in results[:5])


def test_an_endless_batch_file_meets_the_limit(cli, monkeypatch):
    monkeypatch.setattr("tercet.runs.batch.MAX_BATCH_BYTES", 1_000_000)
    done = cli("batch", "/dev/zero", "--out", "out.jsonl")
    assert done.returncode == 2 and "the limit of 1 MB" in done.stderr


def test_verbose_logs_the_steps(cli, server):
    assert "router starts" not in cli("chat", "joke", "-q").stderr
    assert "tercet.runtime.node: router starts" in cli("chat", "joke", "-q", "--verbose").stderr

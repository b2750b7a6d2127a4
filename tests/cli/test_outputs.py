"""No command writes over a file that Tercet did not write as it stands, or gives an outdated result."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tercet.files import home
from tercet.project.records import records_in
from tercet.sandbox import Sandbox
from tests.conftest import contents, write
from tests.scripted import PROGRAM, Script, block, plan

JOKE = '{"workflow": "chat", "team": "joke"}'


@pytest.fixture(autouse=True)
def nothing_runs(monkeypatch, server):
    monkeypatch.setattr(Sandbox, "missing", lambda self: "nothing is run in this test")


def rows(path="out.jsonl"):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.mark.parametrize(
    "text",
    ['{"key": "PROJ-1", "status": "open", "line": 3}\n', '{"key": ["a"]}\n', "{my note", '{"a": 1}', "[1]\n", "mine"],
)
@pytest.mark.parametrize("command", ["batch", "eval"])
def test_results_never_replace_a_file_of_the_users(cli, server, command, text):
    write("in.jsonl", JOKE if command == "batch" else '{"question": "Q?", "answer": "A"}')
    assert cli(command, "in.jsonl", "--out", write("tickets.jsonl", text)).returncode == 2
    assert Path("tickets.jsonl").read_text() == text and not server.chats


def test_a_restart_keeps_the_link_to_the_results_and_their_mode(cli):
    write("in.jsonl", JOKE)
    write("real.jsonl", "").chmod(0o600)
    Path("out.jsonl").symlink_to("real.jsonl")
    cli("batch", "in.jsonl", "--out", "out.jsonl")
    assert "1 of 1 results were already in" in cli("batch", "in.jsonl", "--out", "out.jsonl").stderr
    assert len(rows("real.jsonl")) == 1 and Path("real.jsonl").stat().st_mode & 0o777 == 0o600
    os.mkfifo("pipe")
    assert cli("batch", "in.jsonl", "--out", "pipe").returncode == 2


TEAM = {"agents": [{"name": "A", "system_message": "old"}, {"name": "B"}], "max_round": 2}
EXECUTOR = {"agents": [{"name": "A"}, {"name": "B", "code_execution_config": {"work_dir": "data"}}], "max_round": 2}


@pytest.mark.parametrize(
    ("line", "name", "text"),
    [
        ({"workflow": "ask", "question": "Q?", "docs": ["."]}, "notes/a.txt", "old"),
        ({"workflow": "build", "task": "Double it.", "source": "old"}, "old/a.py", "old = 1\n"),
        (
            {"workflow": "build", "task": "Double it.", "company": "co"},
            "co/RoleConfig.json",
            '{"Programmer": ["You are Programmer, old."]}',
        ),
        ({"workflow": "chat", "team": "team.json", "message": "Go."}, "team.json", json.dumps(TEAM)),
        ({"workflow": "chat", "team": EXECUTOR, "message": "Go.", "sandbox": "none"}, "data/a.csv", "old"),
    ],
)
def test_a_batch_runs_a_line_again_once_its_files_have_changed(cli, line, name, text):
    write("in.jsonl", f"{json.dumps(line)}\n{JOKE}")
    runs = []
    for content in text, text, text.replace("old", "new"):
        write(name, content)
        assert cli("batch", "in.jsonl", "--out", "out.jsonl").returncode == 0
        runs.append({row["line"]: row["run"] for row in rows()})
    assert runs[0] == runs[1] and runs[1][1] != runs[2][1] and runs[1][2] == runs[2][2] and len(rows()) == 2


def test_a_deleted_result_is_made_again(cli, server):
    server.script = Script(speak=lambda asked: f"Joke {len(server.chats)}.")
    write("in.jsonl", JOKE)
    summaries = set()
    for forget in Path("out.jsonl").touch, Path("out.jsonl").unlink, lambda: write("out.jsonl", ""):
        forget()
        cli("batch", "in.jsonl", "--out", "out.jsonl")
        summaries |= {row["summary"] for row in rows()}
    assert len(summaries) == 3


def test_an_evaluation_follows_its_documents_and_its_results(cli, server):
    def answer(asked):
        return "Lys" if "the Lys" in asked.last else "Seine"

    server.script = Script(plan=plan(("Search", "Ghent")), solve=answer, other=answer)
    write("set.jsonl", '{"question": "River of Ghent?", "answer": "Lys"}')
    command = ("eval", "set.jsonl", "--docs", "notes", "--out", "out.jsonl", "--json")
    for river, score in ("Seine", 0), ("Lys", 1):
        write("notes/a.txt", f"Ghent lies on the {river}.")
        systems = cli(*command).json["systems"]
        assert [systems[name]["scores"]["F1"]["mean"] for name in systems if name != "one call"] == [score] * 3
    assert len(rows()) == 4
    Path("out.jsonl").unlink()
    cli(*command)
    assert len(server.script.of("plan")) == 3


@pytest.mark.parametrize("path", ["file/under", "n" * 300, "/proc/report"], ids=["file", "long", "proc"])
def test_a_path_that_cannot_be_written_is_refused_before_any_call(cli, server, path):
    write("file", "")
    write("in.jsonl", JOKE)
    cli("chat", "joke")
    calls = len(server.chats)
    for command in (
        ("ask", "Q?", "--out"),
        ("build", "Double it.", "--out"),
        ("batch", "in.jsonl", "--out"),
        ("show", "last", "--html"),
        ("export", "last"),
    ):
        done = cli(*command, path)
        assert done.returncode == 2 and "Cannot write" in done.stderr, command
    assert len(server.chats) == calls


def test_a_report_and_a_page_are_renewed_until_the_user_edits_them(cli, server):
    server.script = Script(solve=["First.", "Second.", "Third."])
    cli("ask", "Q?", "--out", "report.md")
    cli("show", "last", "--html", "page.html")
    cli("resume", "last", "--reply", "And?")
    assert cli("show", "last", "--html", "page.html").returncode == 0
    for name in "report.md", "page.html":
        assert "Second." in Path(name).read_text()
        write(name, Path(name).read_text() + "mine")
    assert "report.md.tercet-new" in cli("resume", "last", "--reply", "And?").stderr
    assert cli("show", "last", "--html", "page.html").returncode == 2
    assert all(Path(name).read_text().endswith("mine") for name in ("report.md", "page.html"))
    assert "Third." in Path("report.md.tercet-new").read_text()


def test_an_export_keeps_links_and_modes_and_replaces_no_link(cli):
    write("old/main.py", "print(1)\n").chmod(0o600)
    write("old/pkg/data.bin", b"\0").chmod(0o640)
    Path("old/link").symlink_to("pkg")
    cli("build", "Double it.", "--path", "old")
    assert cli("export", "last", "copy").returncode == cli("export", "last", "copy").returncode == 0
    assert Path("copy/link").readlink() == Path("pkg") and Path("copy/main.py").read_text() == PROGRAM
    assert [Path("copy", name).stat().st_mode & 0o777 for name in ("main.py", "pkg/data.bin")] == [0o600, 0o640]
    Path("other").mkdir()
    Path("other/main.py").symlink_to("nowhere")
    assert cli("export", "last", "other").returncode == 2 and len([*Path("other").iterdir()]) == 1


def test_a_huge_run_json_is_not_read(monkeypatch):
    with write("old/run.json", "").open("r+") as file:
        file.truncate(3_000_000_000)
    monkeypatch.setattr(Path, "read_bytes", lambda path: pytest.fail("it was read"))
    assert records_in(Path("old"), ["run.json"]) == set()


def test_the_copy_of_a_project_stays_while_a_run_in_any_store_needs_it(cli, monkeypatch):
    write("old/main.py", "print(1)\n")
    for store in "a", "b":
        monkeypatch.setenv("TERCET_DB", f"{store}.sqlite")
        first = cli("build", "Double it.", "--path", "old", "--json").json["run"]
    cli("fork", "last", "--at", 2)
    shutil.rmtree("old")
    for store, run in ("a", "last"), ("b", first), ("b", "last"):
        monkeypatch.setenv("TERCET_DB", f"{store}.sqlite")
        assert "-print(1)" in cli("diff", run).stdout
        cli("delete", run)
    assert not list(home().glob("projects/*/*"))


@pytest.mark.parametrize("step", [0, 1])
@pytest.mark.parametrize("source", [[], ["--path", "old"]])
def test_a_fork_has_its_own_folder(cli, server, source, step, tmp_path):
    write("old/main.py", "print(1)\n")
    first = cli("build", "Double it.", *source, "--out", tmp_path / "out", "--json").json
    write(tmp_path / "out/main.py", "mine")
    before = contents(tmp_path / "out")
    shutil.rmtree("old")
    branch = cli("fork", "last", "--at", step, "--json").json
    assert (branch["status"], branch["base"]) == ("done", first["base"])
    assert Path(branch["path"], "main.py").read_text() == PROGRAM
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("release", ["this", "the last"])
def test_records_stay_until_they_are_replaced_and_an_edited_one_for_good(cli, server, release):
    cli("build", "Double it.", "--out", "out")
    if release == "the last":
        shutil.rmtree(home() / "written")
    os.utime(write("out/verdict.md", "mine"), (2e9, 2e9))
    before = contents("out")
    assert cli("resume", "last", "--reply", "Add task.txt.", "--max-calls", len(server.chats)).returncode == 1
    assert contents("out") == before
    server.script = Script(code=block(PROGRAM + "print(2)\n") + "task.txt\n```\nThe project's.\n```")
    assert "verdict.md.tercet-new" in cli("resume", "last", "--max-calls", 99).stderr
    assert [Path("out", name).read_text() for name in ("verdict.md", "task.txt")] == ["mine", "The project's.\n"]
    assert "Add task.txt." in Path("out/.tercet/task.txt").read_text()
    assert [path.name for path in Path("out").glob("*.tercet-new")] == ["verdict.md.tercet-new"]

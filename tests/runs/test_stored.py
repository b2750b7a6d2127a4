"""Runs that a release stored must list, show, export, fork and resume in every later one."""

import json
import sqlite3
import tarfile
import tempfile
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from tercet.checkpoints import open_store
from tercet.checkpoints.sqlite import _PRIMER
from tercet.viewer.reports import folder_report
from tests.conftest import ROOT
from tests.scripted import PROGRAM, Script, block

pytestmark = pytest.mark.usefixtures("shared_checks")
STORED = ROOT / "tests/stored"
FINISHED = ["built", "changed", "answered", "chatted"]
# For each unfinished run: the answer that it waits for, and the kind of call that was in flight or comes next.
UNFINISHED = {
    "mid-review": (None, "modify"),
    "mid-tests": (None, "tests"),
    "mid-fix": (None, "fix"),
    "mid-candidates": (None, "code"),
    "path": (None, "code"),
    "person": ("Print it.", "modify"),
    "mid-plan": (None, "plan"),
    "between-waves": (None, "other"),
    "mid-wave": (None, "other"),
    "tool-call": (None, "speak"),
    "approval": ("yes", "speak"),
    "mid-turn": (None, "speak"),
}


@pytest.fixture(params=sorted(STORED.glob("*.tar.xz")), ids=lambda path: path.name.partition(".")[0])
def results(request, monkeypatch):
    """Unpacks the archive, and gives each run's result as its release printed it."""
    # The runs hold absolute paths. The new root is as long as the old, so that they can be replaced as bytes.
    with tempfile.TemporaryDirectory(prefix="tercet-", dir="/tmp") as root:
        with tarfile.open(request.param) as archive:
            archive.extractall(root, filter="data")
        manifest = Path(root, "manifest.json").read_text()
        old = json.loads(manifest)["root"]

        def moved(kind, data):
            if "+" in kind:
                return zlib.compress(moved("", zlib.decompressobj(zdict=_PRIMER).decompress(data)))
            return data.replace(old.encode(), root.encode())

        with closing(sqlite3.connect(f"{root}/home/runs.sqlite")) as db, db:
            db.create_function("moved", 2, moved)
            db.execute("UPDATE checkpoints SET checkpoint = moved(type, checkpoint)")
            db.execute("UPDATE writes SET value = moved(type, value)")
            db.execute("UPDATE tercet_options SET options = replace(options, ?, ?)", (old, root))
        monkeypatch.setenv("TERCET_HOME", f"{root}/home")
        monkeypatch.chdir(root)
        yield json.loads(manifest.replace(old, root))["results"]


def within(old, new):
    """Whether `new` has all that `old` has. A later release may add keys."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and within(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return isinstance(new, list) and len(old) == len(new) and all(map(within, old, new))
    return old == new


def test_they_are_listed_and_shown_as_their_release_did(cli, results):
    listed = {run["run"]: run["status"] for run in cli("runs", "--json").json}
    assert listed == {name: result["status"] for name, result in results.items()}
    assert listed.keys() | {"mid-candidates"} == {*FINISHED, *UNFINISHED}
    for name, result in results.items():
        shown = cli("show", name, "--prompts", "--json").json
        assert [key for key in result if not within(result[key], shown.get(key))] == [], name
        assert len(shown["calls"]) == result["usage"]["calls"]
        assert all(call["prompt"][-1]["content"] for call in shown["calls"])
        assert cli("show", name).returncode == cli("show", name, "--html", f"{name}.html").returncode == 0
        assert cli("export", name, f"again/{name}").returncode == 0


def test_an_export_has_the_same_files_and_an_old_one_opens(cli, results):
    for name in FINISHED:
        cli("export", name, "again/" + name)
        old, new = Path("exported", name), Path("again", name)
        assert {path.name for path in old.iterdir()} <= {path.name for path in new.rglob("*")}
        for own in [*results[name].get("files", []), *(path.name for path in old.glob("*.bin"))]:
            assert (new / own).read_bytes() == (old / own).read_bytes()
    assert "Scheldt" in Path("again/answered/report.md").read_text()
    assert within(results["chatted"]["messages"], json.loads(Path("again/chatted/messages.json").read_text()))
    report = folder_report(Path("exported/changed"))
    assert report["verdict"] == "verified"
    assert any("main.py" in turn["files"] for turn in report["turns"][1:])


@pytest.mark.parametrize("name", UNFINISHED)
def test_each_resumes_and_repeats_no_call(cli, server, results, name):
    if name not in results:
        pytest.skip("that release had no such run")
    reply, following = UNFINISHED[name]
    server.script = Script(fix=block(PROGRAM)[30:], modify=block(PROGRAM + "# A note.\n"))
    answer = ["--reply", reply] if reply else []
    result = cli("resume", name, *answer, "--model", "openai:m", "--max-calls", 99, "--json").json
    if name == "person":
        result = cli("resume", name, "--reply", "", "--json").json
    assert (result["status"], result.get("verdict", "verified")) == ("done", "verified"), result.get("error")
    assert server.script.asked[0].kind == following
    # A recorded call counts in the run's usage only once it has been replayed.
    assert result["usage"]["calls"] == results[name]["usage"]["calls"] + len(server.chats)
    if name in ("tool-call", "approval"):
        assert "42" in server.script.asked[0].last
    if name == "path":
        assert Path(result["path"], "logo.bin").read_bytes() == b"\0\1\2"


@pytest.mark.parametrize("name", FINISHED)
def test_each_forks_in_its_middle(cli, server, results, name):
    steps = cli("show", name, "--json").json["checkpoints"]
    branch = cli("fork", name, "--at", steps[len(steps) // 2]["step"], "--model", "openai:m", "--json").json
    assert (branch["status"], branch.get("verdict", "verified")) == ("done", "verified"), branch.get("error")
    with open_store() as store:
        inherited = [call for call in store.calls(branch["run"]) if call["model"] != "openai:m"]
    assert inherited and branch["usage"]["calls"] == len(inherited) + len(server.chats)


def test_an_answer_forks_at_each_of_its_last_steps(cli, server, results):
    for checkpoint in cli("show", "answered", "--json").json["checkpoints"][-4:-1]:
        branch = cli("fork", "answered", "--at", checkpoint["step"], "--model", "openai:m", "--json").json
        assert (branch["status"], branch["basis"]) == ("done", "sources"), branch.get("error")


@pytest.mark.parametrize("name", ["built", "answered", "chatted"])
def test_a_finished_one_takes_a_follow_up(cli, server, results, name):
    server.script = Script(code=block(PROGRAM.replace("21", "22")))
    result = cli("resume", name, "--reply", "Once more, with 22.", "--model", "openai:m", "--json").json
    assert (result["run"], result["status"]) == (name, "done"), result.get("error")
    assert "Once more, with 22." in server.script.asked[0].text
    assert result["usage"]["calls"] == results[name]["usage"]["calls"] + len(server.chats)

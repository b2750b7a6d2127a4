import subprocess
from pathlib import Path

import pytest

from tercet.sandbox import Sandbox
from tests.conftest import write
from tests.scripted import Script, block

LIB = "def a():\n    return 1\n\n\ndef b():\n    return 2\n"


@pytest.fixture(autouse=True)
def built(cli, server, monkeypatch):
    monkeypatch.setattr(Sandbox, "missing", lambda self: "nothing is run in this test")
    write("repo/my api/lib.py", LIB)
    subprocess.run(["git", "init", "-q", "repo"], check=True)
    server.script = Script(code=block(LIB.replace("1", "10"), "lib.py") + block("X = 1\n", "extra.py"))
    return cli("build", "Make a return 10.", "--path", "repo/my api", "--out", "out", "--json").json


def project():
    return {path.name: path.read_text() for path in Path("repo/my api").iterdir()}


@pytest.mark.parametrize("how", ["apply", "git apply here", "git apply at the root"])
def test_a_follow_up_takes_the_place_of_what_was_applied(cli, server, how):
    if how == "apply":
        cli("apply", "last")
    else:
        folder = "repo/my api" if "here" in how else "repo"
        subprocess.run(["git", "apply"], input=cli("diff", "last").stdout, text=True, cwd=folder, check=True)
    assert project() == {"lib.py": LIB.replace("1", "10"), "extra.py": "X = 1\n"}
    write("repo/my api/lib.py", LIB.replace("1", "10").replace("2", "7"))
    server.script = Script(code=block("def a():\n    return 11\n", "lib.py") + "DELETE extra.py\n")
    cli("resume", "last", "--reply", "Make it 11, and drop extra.py.")
    assert cli("apply", "last", "--json").json["changed"] == {"extra.py": "deleted", "lib.py": "modified"}
    assert project() == {"lib.py": LIB.replace("1", "11").replace("2", "7")}
    assert "already has the change" in cli("apply", "last").stdout


def test_a_forks_change_takes_the_place_of_its_parents(cli, server, built):
    assert " lib.py   | 2 +-" in cli("apply", "last").stdout
    server.script = Script(code=block(LIB.replace("1", "5 + 5"), "lib.py"))
    cli("fork", "last", "--at", 1)
    cli("delete", built["run"])
    assert cli("apply", "last").returncode == 0
    assert project() == {"lib.py": LIB.replace("1", "5 + 5")}

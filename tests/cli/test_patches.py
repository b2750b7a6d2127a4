import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import write
from tests.scripted import Script

CALC = "# Sums.\r\n\r\n\r\ndef double(n):\r\n    return n\r\n"
EDIT = "calc.py\n```\n<<<<<<< SEARCH\n    return n\n=======\n    return 2 * n\n>>>>>>> REPLACE\n```\nDelete old.txt"
FIXED = CALC.replace("return n", "return 2 * n")


@pytest.fixture
def built(cli, server):
    write("mine/calc.py", CALC)
    write("mine/old.txt", "é\n")
    write("mine/test_calc.py", "from calc import double\n\n\ndef test_it():\n    assert double(2) == 4\n")
    server.script = Script(code=EDIT)
    done = cli("build", "Fix the failing test.", "--path", "mine", "--out", "out", "--json")
    assert done.json["changed"] == {"calc.py": "modified", "old.txt": "deleted"}


def test_diff_is_a_patch_for_git_even_after_the_original_has_gone(cli, built):
    shutil.move("mine", "moved")
    shutil.rmtree("out")
    subprocess.run(["git", "apply"], input=cli("diff", "last").stdout.encode(), cwd="moved", check=True)
    assert Path("moved/calc.py").read_bytes().decode() == FIXED and not Path("moved/old.txt").exists()
    assert "2 files changed" in cli("diff", "last", "--stat").stdout
    missing = cli("apply", "last")
    assert missing.returncode == 2 and "--to" in missing.stderr
    assert "already has the change" in cli("apply", "last", "--to", "moved").stdout


def test_apply_is_all_or_nothing_and_leaves_git_alone(cli, built):
    subprocess.run("git init -q && git add .", shell=True, cwd="mine", check=True)
    index = Path("mine/.git/index").read_bytes()
    write("mine/calc.py", CALC.replace("return n", "return n + n"))
    refused = cli("apply", "last", "--json")
    assert refused.returncode == 1 and refused.json["conflicts"] == ["calc.py"] and "calc.py" in refused.stderr
    assert Path("mine/old.txt").exists()
    write("mine/calc.py", CALC.replace("Sums", "Mine"))
    assert cli("apply", "last").returncode == 0
    assert Path("mine/calc.py").read_bytes().decode() == FIXED.replace("Sums", "Mine")
    assert {path.name for path in Path("mine").iterdir()} == {".git", "calc.py", "test_calc.py"}
    assert Path("mine/.git/index").read_bytes() == index


def test_only_a_build_has_a_change(cli, server):
    cli("ask", "Why?")
    done = cli("diff", "last")
    assert done.returncode == 2 and "Only a build" in done.stderr

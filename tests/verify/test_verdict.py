"""Real programs, really run: what is verified, what fails, and which version is delivered."""

import importlib.util
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

import tercet.sandbox
from tercet.graphs import chatchain
from tercet.sandbox import Sandbox
from tests.conftest import write
from tests.scripted import PROGRAM, TESTS, Script, block

WRONG = PROGRAM.replace("2 * n", "2 + n + 1")
SERVER = "import http.server as h\nh.HTTPServer(('127.0.0.1', 8123), h.SimpleHTTPRequestHandler).serve_forever()\n"
SQUARE = "import sys\nprint(int(sys.argv[1]) ** 2)\n"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(chatchain, "Sandbox", lambda mode: replace(Sandbox(mode), seconds=8))


def build(code, task="Write a program.", name="my project", options=None, **replies):
    script = Script(**{"code": code, "tests": "I have no tests."} | replies)
    chain = chatchain.load_company("default").configs
    if "fix" not in replies:  # nothing would be mended, so skip the rounds
        steps = [
            step | {"cycleNum": 0} if step["phase"] == "Test" else step
            for step in chain["ChatChainConfig.json"]["chain"]
        ]
        chain = chain | {"ChatChainConfig.json": {"chain": steps}}
    return chatchain.build_graph(script.model, company=chain, **options or {}).invoke({"task": task, "name": name})


def statuses(result):
    return {check["name"]: check["status"] for check in result["report"]["checks"]}


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (block("def broken(:\n"), "SyntaxError"),
        (block("raise SystemExit('fatal')\n"), "fatal"),
        (block("import time\ntime.sleep(4)\nraise OSError('late')\n"), "late"),
        (block("def helper():\n    return 1\n", "tools.py"), "main.py is missing"),
        (block("print(1 / 0)\n"), "ZeroDivisionError"),
        (block("def unused():\n    return missing\nprint(1)\n"), "undefined name 'missing'"),
        (block("import board\nprint(board)\n"), "no module board"),
        (block("while True:\n    pass\n"), "time limit"),
        (block("name = input()\nprint(name + 1)\n"), "TypeError"),
        (block("import threading\nthreading.Thread(target=lambda: [][0]).start()\n"), "IndexError"),
        ("I would rather not.", "no usable code"),
    ],
)
def test_a_broken_program_fails(code, reason):
    result = build(code)
    assert result["verdict"] == "failed"
    assert reason in result["report"]["reason"]


@pytest.mark.parametrize(
    ("code", "extras", "verdict"),
    [
        (block("print(int(input('n? ')) * 2)\n"), {}, "verified"),
        (block(SQUARE), {}, "unverified"),
        (block(SQUARE), {"tests": "RUN: python main.py 3"}, "verified"),
        (block(SQUARE), {"task": "Square it: `python main.py 3` prints `9`."}, "verified"),
        (block(SQUARE), {"task": "Double it:\n$ python main.py 3\n6"}, "failed"),
        (block(SQUARE), {"options": {"checks": ["test $(python main.py 4) = 16"]}}, "verified"),
        (block(PROGRAM), {"options": {"checks": ["exit 3"]}}, "failed"),
        (block("def double(n):\n    return 2 * n\n"), {"task": "A function; double(2) == 4."}, "verified"),
        (
            block("def double(n):\n    return 2 * n\n"),
            {"task": "A library.", "tests": block("assert double(1) == 2\n")},
            "verified",
        ),
        (block("def double(n):\n    return 2 * n\n"), {"task": "A library."}, "unverified"),
        (block("import kivy\nprint(kivy)\n"), {}, "unverified"),
        ("main.go\n```go\npackage main\n```", {}, "unverified"),
    ],
)
def test_kinds_of_program(code, extras, verdict):
    assert build(code, **extras)["verdict"] == verdict


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
@pytest.mark.parametrize(
    ("code", "verdict"), [("console.log(1)", "verified"), ("let = ;", "failed"), ("null.x", "failed")]
)
def test_javascript(code, verdict):
    assert build(f"main.js\n```js\n{code}\n```")["verdict"] == verdict


@pytest.mark.skipif(not importlib.util.find_spec("pygame"), reason="needs pygame")
def test_a_game_is_meant_to_keep_running():
    game = "import pygame\npygame.init()\npygame.display.set_mode((9, 9))\nwhile True:\n    pygame.time.wait(50)\n"
    result = build(block(game))
    assert (result["verdict"], result["files"]["requirements.txt"]) == ("verified", "pygame\n")


def test_a_server_is_verified_where_it_can_listen():
    assert build(block(SERVER))["verdict"] == ("verified" if Sandbox().has_loopback() else "unverified")


def test_a_window_whose_callback_crashes(monkeypatch):
    window = block(
        "import tkinter\nroot = tkinter.Tk()\nroot.after(9, lambda: 1 / 0)\n"
        "root.after(99, root.quit)\nroot.mainloop()\n"
    )
    if importlib.util.find_spec("_tkinter") and Sandbox().has_display():
        assert "ZeroDivisionError" in build(window)["report"]["reason"]
        assert build(window.replace("1 / 0", "1"))["verdict"] == "verified"
    monkeypatch.setattr(Sandbox, "has_display", lambda self: False)
    assert build(window)["verdict"] == "unverified"


def test_without_a_sandbox_nothing_runs_unless_the_user_says_so(monkeypatch, tmp_path):
    monkeypatch.setattr(tercet.sandbox, "_abilities", dict)
    code = block(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    assert "--sandbox none" in build(code)["report"]["reason"]
    assert not (tmp_path / "ran").exists()
    assert build(code, options={"sandbox": "none"})["verdict"] == "verified"
    assert (tmp_path / "ran").exists()


def test_a_failure_goes_back_and_the_fix_is_tested():
    result = build(block(WRONG), tests=block(TESTS), fix=lambda asked: block(PROGRAM) * ("assert 5 == 4" in asked.text))
    assert (result["verdict"], result["loops"]["Test"]["rounds"], result["files"]["main.py"]) == (
        "verified",
        1,
        PROGRAM,
    )


def test_a_wrong_test_never_outweighs_an_example():
    result = build(block(PROGRAM), "double(2) returns 4", tests=block(TESTS.replace("4", "5")), fix=block(WRONG))
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)
    assert statuses(result)["test_main.py::test_double"] == "disputed"


def test_a_dispute_with_nothing_to_settle_it_is_unverified():
    result = build(block(PROGRAM), tests=block(TESTS.replace("4", "5")), fix="<INFO> Disputed: 2 * 2 is 4.")
    assert (result["verdict"], statuses(result)["test_main.py::test_double"]) == ("unverified", "disputed")


def test_the_programmer_cannot_weaken_the_tests():
    result = build(
        block(WRONG), tests=block(TESTS), fix=block("def test_nothing():\n    assert True\n", "test_main.py")
    )
    assert (result["verdict"], result["files"]["test_main.py"]) == ("failed", TESTS)


def test_when_fixes_stop_helping_a_fresh_solution_is_tried():
    result = build([block(WRONG), block(PROGRAM)], "double(2) returns 4", fix=block(WRONG))
    assert (result["verdict"], result["loops"]["Test"]["rounds"]) == ("verified", 2)


def test_the_best_version_is_delivered():
    result = build(block(WRONG), "double(3) == 6, double(2) == 4", fix=block(PROGRAM + "oops(\n"))
    assert (result["verdict"], result["files"]["main.py"]) == ("failed", WRONG)
    assert result["loops"]["Test"]["ended_by"] == "no_progress"


def test_a_review_that_broke_the_program_is_undone():
    broken = block(PROGRAM + "print(1 / 0)\n")
    result = build(block(PROGRAM), review=["Add more.", "<INFO> Finished"], modify=broken, fix=broken)
    assert (result["verdict"], result["files"]["main.py"]) == ("verified", PROGRAM)


def test_install_puts_wheels_in_the_projects_own_environment(monkeypatch, tmp_path):
    info = {"METADATA": "Metadata-Version: 2.1\nName: emoji\nVersion: 1\n", "RECORD": ""}
    info["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    with zipfile.ZipFile(write(tmp_path / "wheels/emoji-1-py3-none-any.whl", b""), "w") as wheel:
        wheel.writestr("emoji.py", "SMILE = ':)'\n")
        for name, text in info.items():
            wheel.writestr(f"emoji-1.dist-info/{name}", text)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path / "wheels"))
    assert build(block("import emoji\nprint(emoji.SMILE)\n"), options={"install": True})["verdict"] == "verified"
    assert subprocess.run([sys.executable, "-c", "from emoji import SMILE"], capture_output=True).returncode

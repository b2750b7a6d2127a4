"""New programs, really run: what is verified, and what fails."""

import json
import shutil

import pytest

from tercet.checkpoints import migrations
from tercet.errors import TercetError
from tercet.sandbox import Sandbox
from tercet.verify import LATER, failures, is_settled, rank, signature, wants_tests, written
from tercet.verify.checks import check
from tercet.verify.verdict import judge
from tests.verify.projects import needs_node, new, says, setup, statuses

DOUBLE = "def double(n):\n    return 2 * n\n"
SQUARE = "import sys\nprint(int(sys.argv[1]) ** 2)\n"
WRONG_TEST = "from main import double\ndef test_double():\n    assert double(2) == 5\n"


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ("def broken(:\n", "SyntaxError"),
        ("raise SystemExit('fatal')\n", "fatal"),
        ("import time\ntime.sleep(4)\nraise OSError('late')\n", "late"),
        ({"tools.py": "def helper():\n    return 1\n"}, "main.py is missing"),
        ("print(1 / 0)\n", "ZeroDivisionError"),
        ("def unused():\n    return missing\nprint(1)\n", "undefined name 'missing'"),
        ("import board\nprint(board)\n", "no module board"),
        ("name = input()\nprint(name + 1)\n", "TypeError"),
        ("import threading\nthreading.Thread(target=lambda: [][0]).start()\n", "IndexError"),
        ("def main():\n    pass  # TODO\n\nif __name__ == '__main__':\n    main()\n", "no body yet in main.py: main"),
        ("def save():\n    raise NotImplementedError\n\nprint(1)\n", "no body yet in main.py: save"),
        ({}, "no usable code"),
    ],
)
def test_a_broken_program_fails(files, reason):
    report = new(files, library=False)
    assert report["verdict"] == "failed"
    assert reason in report["reason"]


@pytest.mark.parametrize(
    ("answer", "code", "verdict"),
    [
        (False, "print('a')", "failed"),
        (True, "print('12:00')", "verified"),
        (True, "", "unverified"),
        (None, "print('12:00')", "unverified"),
        (None, "", "failed"),
    ],
)
def test_only_a_program_that_is_meant_to_may_keep_running(answer, code, verdict):
    report = new(f"import time\n{code}\ntime.sleep(60)\n", using=setup(1), judge=says(keeps_running=answer))
    assert report["verdict"] == verdict


@pytest.mark.parametrize(
    ("files", "extras", "verdict"),
    [
        ("print(int(input('n? ')) * 2)\n", {}, "verified"),
        ("def save():\n    ...\n\nsave()\nprint('Saved.')\n", {}, "unverified"),
        ("def ignore(*_):\n    pass\n\nprint(list(map(ignore, 'a')))\n", {}, "verified"),
        ("total = sum(range(9))\nstr(total)\n", {}, "unverified"),
        ("open('notes', 'w').write('a')\n", {}, "verified"),
        (SQUARE, {}, "unverified"),
        (SQUARE, {"sample": {"arguments": ["3"], "input": ""}}, "verified"),
        (SQUARE, {"task": "Square it: `python main.py 3` prints `9`."}, "verified"),
        (SQUARE, {"task": "Double it:\n$ python main.py 3\n6"}, "failed"),
        (SQUARE, {"using": setup(checks=["test $(python main.py 4) = 16"])}, "verified"),
        ("print(1)\n", {"using": setup(checks=["exit 3"])}, "failed"),
        ("import kivy\nprint(kivy)\n", {"using": setup(checks=["exit 4"])}, "failed"),
        ("import kivy\nprint(kivy)\n", {}, "unverified"),
        (DOUBLE, {"task": "A function; double(2) == 4."}, "verified"),
        (DOUBLE, {"task": "A library.", "tests": WRONG_TEST.replace("5", "4")}, "verified"),
        (DOUBLE, {"task": "A library."}, "unverified"),
        (DOUBLE, {"task": "A library system.", "library": False}, "failed"),
        ({"Main.java": "class Main {}\n"}, {}, "unverified"),
        (f"print({' + '.join(['1'] * 600)})\n", {}, "verified"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_kinds_of_program(files, extras, verdict):
    assert new(files, **extras)["verdict"] == verdict


@pytest.mark.parametrize(
    ("code", "example", "verdict"),
    [
        ("print('not prime')", "$ python main.py\nprime", "failed"),
        ("print('Welcome!')\nprint(3 + 4)", "$ python main.py\n7", "verified"),
        ("print(7)\nprint(3 + 5)", "$ python main.py\n7", "failed"),
        ("print(int(input('Number: ')) * 2)", "$ python main.py\nNumber: 21\n42", "verified"),
        ("print(int(input('Number: ')) * 2)", "`echo 21 | python main.py` prints `42`", "verified"),
        ("print(7)", f"$ python main.py\n6{LATER}No, `python main.py` prints `7`.", "verified"),
        ("print(7)", "\ufeff$ pip install nothing\r\n$ python main.py\r\n7\r\n", "verified"),
    ],
)
def test_examples_are_compared_as_whole_lines(code, example, verdict):
    assert new(code, example)["verdict"] == verdict


def test_a_repeated_command_binds_each_time_until_a_later_request():
    task = "$ ticket\n1\n\n$ ticket\n2"
    counter = "import os\nos.mkdir(f'n{len(os.listdir())}')\nprint(len(os.listdir()) - 1)\n"
    assert [new(code, task)["verdict"] for code in (counter, "print(2)")] == ["verified", "failed"]
    assert new("print(3)", f"$ ticket a\n1\n$ ticket b\n3{LATER}$ ticket a\n3")["verdict"] == "verified"
    assert new("def f(n):\n    return 3\n", f"f(1) == 2, f(2) == 3{LATER}f(1) returns 3.")["verdict"] == "verified"


@pytest.mark.parametrize(("step", "verdict"), [(1, "verified"), (2, "failed")])
def test_a_follow_up_that_starts_alike_and_turns_off_drops_no_example(step, verdict):
    task = f"$ ticket a\n1\n$ ticket b\n2\n$ ticket c\n3{LATER}$ ticket a\n1\n$ ticket b\n2\n$ ticket d\n3"
    code = "import os, sys\nos.mkdir(sys.argv[1])\n"
    code += f"print((len(os.listdir()) - 1) * ({step} if sys.argv[1] == 'c' else 1))\n"
    assert new(code, task)["verdict"] == verdict


def test_examples_share_one_session():
    code = "import sys\nlog = open('log', 'a+')\nlog.write(''.join(sys.argv[2:]))\nlog.seek(0)\nprint(log.read())\n"
    report = new(code, "$ todo add milk\n$ todo list\nmilk")
    assert (report["verdict"], report["command"]) == ("verified", "python main.py add milk")
    assert is_settled(report)


@needs_node
@pytest.mark.parametrize(
    ("code", "task", "verdict", "reason"),
    [
        ("console.log(1)", "A program.", "verified", ""),
        ("function main() {\n  // TODO\n}\nmain();", "A program.", "unverified", "without printing"),
        ("let = ;", "A program.", "failed", "SyntaxError"),
        ("null.x", "A program.", "failed", "TypeError"),
        ("console.log(1)", "`node main.js` prints `2`", "failed", "expected '2'"),
        ("function pair(a) { return {a: [a]} }", "A function. pair(1) === {a: [1]}", "verified", ""),
        ("exports.odd = (n) => n % 2", "A function. odd(3) returns true", "failed", "gave 1"),
        ("require('left-pad')", "A program.", "unverified", "left-pad"),
    ],
)
def test_javascript(code, task, verdict, reason):
    report = new({"main.js": code}, task)
    assert report["verdict"] == verdict
    assert reason in report["reason"]


def test_without_a_sandbox_nothing_runs_unless_the_user_says_so(monkeypatch, tmp_path):
    code = f"open({str(tmp_path / 'ran')!r}, 'w').close()\nprint('done')\n"
    with monkeypatch.context() as patch:
        patch.setattr(Sandbox, "missing", lambda self: "no sandbox: --sandbox none runs without one")
        report = new(code)
    assert (report["verdict"], wants_tests(report)) == ("unverified", False)
    assert "--sandbox none" in report["reason"]
    assert not (tmp_path / "ran").exists()
    assert new(code, using=setup(mode="none"))["verdict"] == "verified"
    assert (tmp_path / "ran").exists()


def test_what_the_sandbox_withholds_is_not_the_programs_failure():
    report = new("raise OSError(101, 'Network is unreachable')\n", "$ python main.py\nsunny")
    assert (report["verdict"], "network" in report["reason"]) == ("unverified", True)


def test_a_full_disk_is_the_machines_fault(monkeypatch):
    code = "raise OSError(28, 'No space left on device')\n"
    assert new(code)["verdict"] == "failed"
    usage = shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=100_000))
    with pytest.raises(TercetError, match="No space left"):
        new(code)


def test_a_models_test_counts_until_it_is_outweighed_or_disputed():
    plain = new(DOUBLE, "A library.", WRONG_TEST)
    assert (plain["verdict"], signature(plain)) == ("failed", ["test_main.py::test_double"])
    assert "assert 4 == 5" in failures(plain)
    outweighed = new(DOUBLE, "A library. double(2) returns 4", WRONG_TEST)
    assert (outweighed["verdict"], statuses(outweighed)["test_main.py::test_double"]) == ("verified", "disputed")
    disputed = judge(plain["checks"], objection=True)
    assert (disputed["verdict"], statuses(disputed)["test_main.py::test_double"]) == ("unverified", "disputed")
    assert rank(outweighed) > rank(disputed) > rank(plain)


def test_the_projects_tests_cannot_be_disputed():
    checks = [check("example", "binding", True, "", True), check("test_a", "test", False, origin="project")]
    assert judge(checks, objection=True)["verdict"] == "failed"


def test_the_report_says_how_strong_it_is():
    report = new(DOUBLE, "Write a function that doubles. double(2) returns 4. It refuses negative numbers.")
    assert json.loads(json.dumps(report)) == report
    assert report["unchecked"] == ["It refuses negative numbers."]
    assert "1 by you" in report["strength"]
    assert "Nothing checked that the results are right" in new("print(1)\n")["strength"]


def test_the_written_verdict_keeps_text_as_text():
    text = written(judge([check("a `b`", "run", False, "\x1b[2J\\<img src=x onerror=alert(1)>")]))
    assert "\x1b" not in text
    assert "\\\\\\<img src=x onerror=alert(1)\\>" in text.partition("## Checks")[0]
    assert "`` a `b` ``" in text


def test_a_report_of_the_first_release_is_read():
    stored = {"name": "example", "kind": "binding", "status": "passed", "detail": "", "shows_it_runs": True}
    report = migrations.report({"verdict": "verified", "reason": "it ran", "command": "", "checks": [stored]})
    assert is_settled(report)
    assert "(binding, user)" in written(report)

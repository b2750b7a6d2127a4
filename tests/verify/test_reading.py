"""What is read from a task and from a project's files, with nothing run."""

import pytest

from tercet.project.snapshot import Snapshot
from tercet.verify import Job, describe, has_examples, is_library, requirements, wording
from tercet.verify.environments import declarations
from tercet.verify.examples import call_examples, shell_examples
from tercet.verify.languages.javascript import read_results


@pytest.mark.parametrize(
    ("task", "examples"),
    [
        (">>> f(1)\n2\n>>> f(2) == 4\n", [("f(1)", "2"), ("f(2)", "4")]),
        ("f([1, 2]) => [2, 4], and `f('a)')` returns 'b'.", [("f([1, 2])", "[2, 4]"), ("f('a)')", "'b'")]),
        ("f(3) should return true", [("f(3)", "True")]),
        ("f(n) = 2 for any n, f(1) = 1 + f(0), and sqrt(4) = 2", []),
        ("f(1) == 2, f(2) == 4\n\nNo: f(1) returns 3.", [("f(2)", "4"), ("f(1)", "3")]),
        (">>> f()\n0\n>>> g()\n\n>>> f()\n1", [("f()", "0"), ("g()", ""), ("f()", "1")]),
        ("Write f(n). f(5) returns 10.", [("f(5)", "10")]),
        ("f.of(2) == 4", [("f.of(2)", "4")]),
    ],
)
def test_examples_in_a_task(task, examples):
    assert [(each["source"], each["want"]) for each in call_examples(task, {"f"})] == examples
    assert has_examples(task)


def test_shell_examples_in_a_task():
    task = "So `python main.py 2` prints `4`.\n$ python main.py 3\n6\n\nThanks. It costs\n$ 5 a day"
    assert [each["want"] for each in shell_examples(task)] == ["4", "6"]
    session = "$ t list\nnone\n\n$ t add x\nok\n\n$ t list\nx"
    assert [each["want"] for each in shell_examples(session)] == ["none", "ok", "x"]


@pytest.mark.parametrize(
    ("task", "expected"),
    [
        ("Write a function that reverses a string.", True),
        ("A Python library for parsing dates", True),
        ("Implement a class Stack with push and pop", True),
        ("Write a function fizz that a game can use", True),
        ("Implement `is_prime(n)`", True),
        ("A timetable app for my class", False),
        ("A timetable for my class.", False),
        ("A library management system", False),
        ("A function plotter.", False),
        ("A calculator program with a square root function.", False),
    ],
)
def test_library_or_application(task, expected):
    assert is_library(task) == expected


@pytest.mark.parametrize(
    ("task", "fixes", "edits"),
    [
        ("`bitcount` has a bug, and its tests fail. Fix it.", True, False),
        ("Make the tests pass.", True, False),
        ("Fix the failing test, but do not change the tests.", True, False),
        ("Change the code so that the tests pass.", True, False),
        ("Round up, and update the tests to match.", False, True),
        ("Change the parser and add tests.", False, False),
        ("Add triple(). Ignore the failing tests.", False, False),
        ("Don't edit any test.", False, False),
    ],
)
def test_what_a_task_asks_of_the_tests(task, fixes, edits):
    assert (wording.asks_to_fix_tests(task), wording.asks_to_edit_tests(task)) == (fixes, edits)


def test_requirements_come_from_imports():
    files = {"main.py": "import os, tkinter, board\nfrom PIL import Image\nimport numpy.linalg\n", "board.py": ""}
    assert requirements(files) == "numpy\npillow\n"
    assert requirements({"main.py": "from fastapi import FastAPI\n"}) == "fastapi\nuvicorn\n"
    assert requirements(files, "# pins\nPillow==10.0") == "# pins\nPillow==10.0\nnumpy\n"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "requirements.txt": "\ufeffa==2.1.0  # pin\r\n-r req/more.txt\r\n--index-url http://x\r\n-e .\r\n",
                "req/more.txt": "b>=1 \\\n  --hash=sha256:00\nc @ https://example.org/c.whl\n",
                "requirements-dev.txt": "d\n",
            },
            "a==2.1.0 b>=1 d",
        ),
        (
            {
                "pyproject.toml": '[project]\nname = "me"\ndependencies = ["a"]\n'
                '[project.optional-dependencies]\ncli = ["b"]\ndocs = ["x"]\ndev = ["y"]\n'
                '[dependency-groups]\nbase = ["c"]\ntests = ["me[cli]", {include-group = "base"}]\n'
            },
            "a b c",
        ),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.9"\na = "^0.2.1"\n'}, "a==0.2.*,>=0.2.1"),
        ({"setup.py": "setup(install_requires=['a<2'], extras_require={'test': ['b']})"}, "a<2 b"),
        ({"setup.cfg": "[options]\ninstall_requires =\n  a\n  b\n"}, "a b"),
    ],
)
def test_the_projects_own_declarations(files, expected):
    assert sorted(map(str, declarations.requirements(files))) == expected.split()


def test_a_lock_file_pins():
    assert declarations.pins({"uv.lock": '[[package]]\nname = "a"\nversion = "1.2"\n'}) == ["a==1.2"]


@pytest.mark.parametrize(
    "output",
    [
        "ok 1 - adds\nnot ok 2 - divides\n  ---\n  error: 'off by one'\n  ...\nok 3 - later # SKIP\n",
        "  ✔ adds (3ms)\n  1) divides\n  ○ later\n\n  1 passing\n\n  1) maths\n    divides:\n  Error: off by one\n",
        "  ✓ adds (2 ms)\n  ✕ divides\n  ○ skipped later\n\n  ● divides\n\n    off by one\n",
    ],
)
def test_the_output_of_javascript_test_runners(output):
    results = read_results(output)
    states = {name: each.state for name, each in results.items()}
    assert states == {"adds": "passed", "divides": "failed", "later": "skipped"}
    assert "off by one" in results["divides"].detail


@pytest.mark.parametrize(
    ("files", "form", "test_file", "detail"),
    [
        (
            {"app.py": "app = Flask('x')\n@app.post('/items/<n>')\ndef add(n): ..."},
            "server",
            "test_main.py",
            "POST /items/<n>",
        ),
        ({"main.py": "import argparse\np.add_argument('--size')"}, "command", "test_main.py", "--size"),
        ({"index.html": "<input id='age'>", "app.js": "document.title = 1"}, "page", "test_page.py", "id='age'"),
        ({"sum.js": "module.exports = (a, b) => a + b"}, "library", "main.test.js", ""),
    ],
)
def test_the_tester_sees_the_interface(files, form, test_file, detail):
    interface = describe(Job("Make it.", Snapshot().apply(files)))
    assert (interface["form"], interface["test_file"]) == (form, test_file)
    assert detail in interface["details"]

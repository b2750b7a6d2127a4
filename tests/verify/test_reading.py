"""What is read from a task and from a project's files, with nothing run."""

import re

import pytest

from tercet.project.snapshot import Snapshot
from tercet.verify import LATER, Job, describe, has_examples
from tercet.verify.examples import call_examples, shell_examples
from tercet.verify.products.servers import routes


@pytest.mark.parametrize(
    ("task", "examples"),
    [
        (">>> f(1)\n2\n>>> f(2) == 4\n", [("f(1)", "2"), ("f(2)", "4")]),
        ("f([1, 2]) => [2, 4], and `f('a)')` returns 'b'.", [("f([1, 2])", "[2, 4]"), ("f('a)')", "'b'")]),
        ("f(3) should return true", [("f(3)", "True")]),
        ("f(n) = 2 for any n, f(1) = 1 + f(0), and sqrt(4) = 2", []),
        (">>> f()\n1\n\n>>> f()\n2", [("f()", "1"), ("f()", "2")]),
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
    session = "$ t size\n0\n\n$ t push x\nok\n\n$ t size\n1"
    assert [each["want"] for each in shell_examples(session)] == ["0", "ok", "1"]


@pytest.mark.parametrize(
    ("later", "steps"),
    [
        ("b=B", "a=1 b c=3 b=B"),
        ("b=2 d=4", "a=1 b=2 c=3 b=2 d=4"),
        ("a=1 b=B", "a=1 b=B c=3"),
        ("a=1 b=2 d=4", "a=1 b=2 c=3 a=1 b=2 d=4"),
        ("a=1 b=2 c=3 d=4", "a=1 b=2 c=3 d=4"),
        ("", "a=1 b=2 c=3"),
    ],
)
def test_a_later_request_overrules_a_result_and_keeps_its_step(later, steps):
    task = LATER.join(re.sub(r"(\w)=(\w) ?", r"$ \1\n\2\n", text) for text in ("a=1 b=2 c=3", later))
    found = [each["source"] + ("" if "is_overruled" in each else f"={each['want']}") for each in shell_examples(task)]
    assert found == steps.split()


def test_the_routes_that_a_task_names_are_tried_however_many_the_source_has():
    found = routes("Add DELETE /items.", " ".join(f"'/page{number}'" for number in range(99)))
    assert (len(found), found[-1]["method"]) == (40, "DELETE")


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
